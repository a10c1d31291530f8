"""The experiment file: what a person writes to ask for a comparison."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic_core import to_jsonable_python

from riido.core.files import is_inside
from riido.core.records import Record, SparseRecord

Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$(?!\n)", max_length=100)]
Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Setting = Annotated[str, Field(pattern=r"^[^\s\x00-][^\s\x00]*$(?!\n)", max_length=200)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$(?!\n)")]
Statement = Annotated[str, Field(pattern=r"\S", max_length=2000)]
# TOML has dates and times, which a plan holds as text.
Arguments = Annotated[dict[str, Any], AfterValidator(lambda table: to_jsonable_python(table))]
Domain = Literal["retrieval", "model_routing", "repository_selection", "decomposition"]

_ONLY_FOR_COMMANDS = ("command", "files", "readable", "secrets")
_ONLY_FOR_PROGRAMS = ("program_sha256", "base_url", "login", "script")


class Reply(SparseRecord):
    """One scripted reply: a shell command, a call of another tool, an HTTP error, or else the last word."""

    run: str | None = None
    tool: str | None = None
    arguments: Arguments = Field(default_factory=dict)
    error: Annotated[int, Field(ge=400, le=599)] | None = None
    usage: bool = True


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
    script: list[Reply] = Field(default_factory=list)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        is_command = self.adapter == "command"
        for name in _ONLY_FOR_PROGRAMS if is_command else _ONLY_FOR_COMMANDS:
            if getattr(self, name):
                raise ValueError(f"`{name}` does not go with the {self.adapter} adapter")
        if not (self.command if is_command else self.model):
            raise ValueError(f"the {self.adapter} adapter needs `{'command' if is_command else 'model'}`")
        if self.script and (self.base_url or self.login or self.network):
            raise ValueError("`script` runs offline, so it does not go with `base_url`, `login` or `network`")
        if self.login and self.base_url:
            raise ValueError("`login` would send your account's token to `base_url`; use an API key")
        if outside := [name for name in self.files if not is_inside(name.removeprefix("./"))]:
            raise ValueError(f"{outside[0]!r} in `files` is not below the experiment file's folder")
        return self

    @property
    def is_control(self) -> bool:
        """Whether no model stands behind its attempts."""
        return self.control or bool(self.script) or self.model is None


class Statements(SparseRecord):
    """What the maintainer says was done. riido records each as said, or as absent, and checks none."""

    ci: Statement | None = None
    source_review: Statement | None = None
    training_review: Statement | None = None


class WrittenSlot(Record):
    task: Word
    profile: str


class Experiment(Record):
    """Either `slots` in their order, or `tasks`, each met by every profile in a generated order."""

    schema: Literal["riido.experiment/1"]
    id: Name
    profiles: Annotated[dict[Name, Profile], Field(min_length=1)]
    slots: list[WrittenSlot] = Field(default_factory=list)
    tasks: list[Word] = Field(default_factory=list)
    repeats: Annotated[int, Field(ge=1)] | None = None
    seed: int | None = None
    domain: Domain = "model_routing"
    router: Profile | None = None
    statements: Statements = Field(default_factory=Statements)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if bool(self.slots) == bool(self.tasks):
            raise ValueError("give either `slots` or `tasks`")
        if self.slots and (self.repeats, self.seed) != (None, None):
            raise ValueError("`repeats` and `seed` go with `tasks`; with `slots`, write a slot twice")
        if self.router and self.router.adapter != "command":
            raise ValueError("the router is a `command`")
        for number, slot in enumerate(self.slots, 1):
            if slot.profile not in self.profiles:
                known = ", ".join(self.profiles)
                raise ValueError(
                    f"slot {number} names the profile {slot.profile!r}, which is not among {known}"
                )
        return self
