"""`task.toml`: what a person writes to define a task."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from riido.core.records import SparseRecord

# The lookahead refuses a final newline, before which `$` also matches.
TASK_ID = r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,199}$(?!\n)"
TaskId = Annotated[str, Field(pattern=TASK_ID)]
BuildTag = Annotated[str, Field(pattern=r"^[\w.]+$(?!\n)")]
Partition = Literal["development", "training", "selection", "calibration", "final"]


class TaskSource(SparseRecord):
    """A `path`, a Go `module` with `version` and `sum`, or a `git` repository with `commit`."""

    path: str | None = None
    module: str | None = None
    version: str | None = None
    sum: str | None = None
    git: str | None = None
    commit: Annotated[str, Field(pattern="^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$")] | None = None
    # The module's folder within a repository.
    folder: str = ""
    # It is applied to the commit, and makes the fault that a candidate has to mend. A spec leaves it out.
    patch: str | None = None
    # These stand in for the source's go.mod and go.sum, if it has any.
    go_mod: str | None = None
    go_sum: str | None = None

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        keys = ("path", "module", "version", "sum", "git", "commit")
        given = {name for name in keys if getattr(self, name)}
        if given not in ({"path"}, {"module", "version", "sum"}, {"git", "commit"}):
            raise ValueError("give `path`, or `module` with `version` and `sum`, or `git` with `commit`")
        if self.folder and not self.git:
            raise ValueError("`folder` goes with `git`")
        if self.patch and not self.git:
            raise ValueError("`patch` goes with `git`")
        return self

    def stand_ins(self) -> dict[str, bytes]:
        given = {"go.mod": self.go_mod, "go.sum": self.go_sum}
        return {name: text.encode() for name, text in given.items() if text}


class Shape(SparseRecord):
    """Forms of change that the verifier supports. Any other is unknown, whatever it would do."""

    imports: Literal["any", "unchanged"] = "any"
    append_function: str | None = None
    allowed_calls: list[str] | None = None

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if self.allowed_calls is not None and not self.append_function:
            raise ValueError("`allowed_calls` goes with `append_function`")
        return self


def is_sealed(partition: str) -> bool:
    """Whether riido must keep such a task's prompt, contract and solutions out of what it shows."""
    return partition != "development"


class Definition(SparseRecord):
    """Defaults are left out of its digest, so a key added later changes no lock."""

    schema: Literal["riido.task/1"]
    id: TaskId
    mutable: Annotated[list[str], Field(min_length=1, max_length=10_000)]
    source: TaskSource
    # With "module", a change that is not mutable, or that the task's packages do not build from, is ignored.
    scope: Literal["mutable", "module"] = "mutable"
    family: str = ""
    logical_task_id: TaskId | None = None
    previous_task_id: TaskId | None = None
    # Processor time for each test binary. The wall limit is three times that.
    timeout_seconds: Annotated[float, Field(gt=0, le=3600)] = 60
    memory_mib: Annotated[int, Field(ge=64, le=65_536)] = 2048
    # Each is `Name` or `import/path Name`. By default, all that the reference passes.
    required_tests: list[str] | None = None
    # If given, only these of `required_tests` must pass with the reference. A lock sets aside any other.
    essential_tests: list[str] | None = None
    run: Literal["all", "required"] = "all"
    # The packages that are built and tested, as the go command takes them.
    packages: Annotated[list[Annotated[str, Field(pattern=r"^\.(/|$)")]], Field(min_length=1)] | None = None
    # Build tags, as the go command takes them with -tags.
    tags: Annotated[list[BuildTag], Field(max_length=100)] | None = None
    language: Literal["original", "toolchain"] = "original"
    format: Literal["file", "changed", "off"] = "file"
    race: bool = False
    shape: Shape | None = None
    # The rest describes the task, and has no part in a verdict.
    partition: Partition = "development"
    prompt_is_draft: bool = False
    minimum_strength: Annotated[float, Field(ge=0, le=1)] | None = None
    origin: dict[str, str] = Field(default_factory=dict)

    @property
    def is_sealed(self) -> bool:
        return is_sealed(self.partition)

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if strays := {*(self.essential_tests or ())} - {*(self.required_tests or ())}:
            raise ValueError(f"`essential_tests` names {min(strays)}, and `required_tests` does not")
        return self
