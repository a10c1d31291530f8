"""What an adapter gives and takes. Each is a module of this package that fits `Adapter`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from riido.experiments.agents import scripted
from riido.experiments.ledger.receipts import ProcessStatus, Usage
from riido.experiments.plan.experiment import Profile
from riido.sandbox import Mount, Outcome

T = TypeVar("T")
# Places inside the sandbox. All but the workspace and the build cache are in memory or read-only.
WORKSPACE, HOME, SETTINGS, PROGRAM, FILES, TOOLS = (
    "/workspace",
    "/home/agent",
    "/settings",
    "/program",
    "/agent",
    "/riido",
)


class Launch(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str] = {}
    # Files that exist in the sandbox's memory alone.
    files: Mapping[str, bytes] = {}
    mounts: Sequence[Mount] = ()


class Reading(NamedTuple):
    """What a program's output says of its attempt."""

    # None if it gave no last word.
    status: ProcessStatus | None = None
    usage: Usage | None = None
    served_model: str | None = None


class Adapter(Protocol):
    def launch(self, profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
        """`env` is what the agent's commands must see. `folder` is the attempt's own, on the host."""

    def read(self, outcome: Outcome, folder: Path) -> Reading: ...


def service_url(profile: Profile, version: str = "") -> str | None:
    return f"http://127.0.0.1:{scripted.PORT}{version}" if profile.script else profile.base_url


def events(output: bytes, kind: type[T]) -> Iterator[T]:
    """The lines that are JSON of that kind. Programs print others too, and a kill cuts the last."""
    decoder = msgspec.json.Decoder(kind)
    for line in output.split(b"\n"):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            yield decoder.decode(line)


def usage(read: int, cached: int | None, written: int | None, output: int) -> Usage | None:
    """Both programs print zeros where the service counted nothing, and no real reply is free."""
    counts = {"cached_input_tokens": cached, "cache_write_tokens": written}
    with suppress(msgspec.ValidationError):
        if read and output:
            return msgspec.convert({"input_tokens": read, "output_tokens": output, **counts}, Usage)
    return None
