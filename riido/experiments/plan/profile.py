"""A profile: one way to make an attempt, as the experiment file and the manifest both hold it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic_core import to_jsonable_python

from riido.core.files import is_inside
from riido.core.records import SparseRecord

Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Setting = Annotated[str, Field(pattern=r"^[^\s\x00-][^\s\x00]*$(?!\n)", max_length=200)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$(?!\n)")]
Price = Annotated[float, Field(ge=0, le=10**6)]
# TOML has dates and times, which a plan holds as text.
Arguments = Annotated[dict[str, Any], AfterValidator(lambda table: to_jsonable_python(table))]

_ONLY_FOR_COMMANDS = ("command", "files", "readable", "secrets")
_ONLY_FOR_PROGRAMS = ("program_sha256", "base_url", "login", "script")


class ScriptedReply(SparseRecord):
    """One scripted reply: a shell command, a call of another tool, an HTTP error, or else the last word."""

    run: str | None = None
    tool: str | None = None
    arguments: Arguments = Field(default_factory=dict)
    error: Annotated[int, Field(ge=400, le=599)] | None = None
    usage: bool = True


class Prices(SparseRecord):
    """US dollars for a million tokens. Cached tokens without a price cost as much as other input."""

    input: Price
    cached_input: Price | None = None
    cache_write: Price | None = None
    output: Price


class Profile(SparseRecord):
    """One way to make an attempt. Defaults are left out of its digest, so a later key changes no plan."""

    adapter: Literal["command", "codex", "claude"] = "command"
    model: Setting | None = None
    effort: Setting | None = None
    timeout_seconds: Annotated[float, Field(gt=0, le=86_400)] = 1800
    # Let the agent's commands reach the network.
    network: bool = False
    # Count its attempts as controls although it names a model.
    control: bool = False
    # In place of the model's list prices.
    prices: Prices | None = None

    command: list[Word] = Field(default_factory=list)
    # Beside the experiment file. They are frozen with the plan, and seen below /agent.
    files: list[str] = Field(default_factory=list)
    # Folders of this machine that the command may read, such as an interpreter's.
    readable: list[Annotated[str, Field(pattern=r"^/[^\x00]+$")]] = Field(default_factory=list)
    # Variables handed to the command. Their values are kept out of every record.
    secrets: list[Variable] = Field(default_factory=list)

    # Another build of the agent program than the tested one.
    program_sha256: Annotated[str, Field(pattern="^(sha256:)?[0-9a-fA-F]{64}$(?!\n)")] | None = None
    base_url: Annotated[str, Field(pattern=r"^https?://[^\s\x00@?#]+$(?!\n)")] | None = None
    # Use the program's saved login in place of an API key.
    login: bool = False
    # Fixed replies in place of a model.
    script: list[ScriptedReply] = Field(default_factory=list)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if self.adapter == "command":
            needed, forbidden = "command", _ONLY_FOR_PROGRAMS
        else:
            needed, forbidden = "model", _ONLY_FOR_COMMANDS
        for name in forbidden:
            if getattr(self, name):
                raise ValueError(f"`{name}` does not go with the {self.adapter} adapter")
        if not getattr(self, needed):
            raise ValueError(f"the {self.adapter} adapter needs `{needed}`")
        if self.script and (self.base_url or self.login or self.network):
            raise ValueError("`script` runs offline, so it does not go with `base_url`, `login` or `network`")
        if self.login and self.base_url:
            raise ValueError("`login` would send your account's token to `base_url`; use an API key")
        for name in self.files:
            if not is_inside(name.removeprefix("./")):
                raise ValueError(f"{name!r} in `files` is not below the experiment file's folder")
        return self

    @property
    def is_control(self) -> bool:
        """Whether no model stands behind its attempts."""
        return self.control or bool(self.script) or self.model is None

    @property
    def is_online(self) -> bool:
        """An agent program must reach its service. `network` is about its commands, confined further in."""
        if self.command:
            return self.network
        return not self.script

    @property
    def program_name(self) -> str:
        return self.command[0] if self.command else self.adapter

    @property
    def carried_program(self) -> str | None:
        """A program that is named by a relative path is one of the `carried_files`."""
        name = self.program_name
        if "/" in name and not name.startswith("/"):
            return name.removeprefix("./")
        return None

    @property
    def carried_files(self) -> list[str]:
        """The files that are frozen with the plan, relative to the experiment file's folder."""
        names = [self.carried_program, *self.files]
        return sorted({name.removeprefix("./") for name in names if name})
