"""What an adapter gives and takes. Each is a module of this package that fits `Adapter`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from riido.core import records
from riido.experiments.agents import scripted
from riido.experiments.ledger.receipts import ProcessStatus, Usage
from riido.experiments.plan.experiment import Profile
from riido.sandbox import Mount, Outcome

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


def usage(read: int, cached: int | None, written: int | None, output: int) -> Usage | None:
    """Both programs print zeros where the service counted nothing, and no real reply is free."""
    if not read or not output:
        return None
    try:
        return Usage(
            input_tokens=read, cached_input_tokens=cached, cache_write_tokens=written, output_tokens=output
        )
    except records.Invalid:
        return None
