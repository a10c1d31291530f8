"""What an adapter gives and takes. Each is a module of this package that fits `Adapter`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from riido.core import records
from riido.experiments.agents import scripted
from riido.experiments.agents.places import SETTINGS
from riido.experiments.ledger.receipts import ProcessStatus, TokenUsage
from riido.experiments.plan.profile import Profile
from riido.sandbox import Mount, Outcome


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
    usage: TokenUsage | None = None
    served_model: str | None = None


class Adapter(Protocol):
    def launch(self, profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
        """`env` is what the agent's commands must see. `folder` is the attempt's own, on the host."""

    def read(self, outcome: Outcome, folder: Path) -> Reading: ...


class SignIn(NamedTuple):
    """Where an agent program looks for its key, or for its saved login."""

    key_variable: str
    # It names the folder of the program's settings.
    home_variable: str
    # That folder where the variable is not set, within the user's home.
    usual_home: str
    login_file: str
    # riido takes the key from these too, and hands it over as `key_variable`.
    other_key_variables: tuple[str, ...] = ()

    @property
    def staged_login(self) -> str:
        """The login file inside the sandbox."""
        return f"{SETTINGS}/{self.login_file}"


def service_url(profile: Profile, version: str = "") -> str | None:
    if profile.script:
        return f"http://127.0.0.1:{scripted.PORT}{version}"
    return profile.base_url


def usage(read: int, cached: int | None, written: int | None, output: int) -> TokenUsage | None:
    """Both programs print zeros where the service counted nothing, and no real reply is free."""
    if not read or not output:
        return None
    try:
        return TokenUsage(
            input_tokens=read, cached_input_tokens=cached, cache_write_tokens=written, output_tokens=output
        )
    except records.Invalid:
        return None
