"""`plan.json`: binds a dataset to the module, the toolchain and the executables that will answer it."""

from typing import Annotated, Literal

from pydantic import Field

from riido.audit.formats.recipe import AuditName, Mebibytes, Seconds
from riido.core.git import CommitId
from riido.core.records import Record, SparseRecord
from riido.golang.modules.committed_workspace import CommittedWorkspace

PLAN = "plan.json"


class AuditedModule(SparseRecord):
    """The Go module in the source commit. Names are from the repository's root."""

    folder: str
    # Files that hold expected values. The build does not see them, so no candidate can embed one.
    withheld: list[str]
    digest: str
    # A plan without one was prepared with GOWORK=off, and runs so.
    workspace: CommittedWorkspace | None = None


class Program(Record):
    """What calls the sources of one package. Another package's `init` has no part in it."""

    main: Annotated[str, Field(pattern=r"^\.(/[\w.~+-]+)*$(?!\n)")]
    sources: list[str]
    # The package's files, as the sandbox names them.
    files: list[str]


class AuditBuild(Record):
    """All that decides the executables, besides the toolchain."""

    module: AuditedModule
    # A closed set, since a flag such as -toolexec would let evidence write to Go's shared cache.
    flags: list[Literal["-trimpath", "-buildvcs=false", "-ldflags=-s -w"]]
    programs: list[Program]
    # The Go that riido laid over the module, by file and line, so that a later riido builds the same.
    generated: dict[str, list[str]]


class AuditPlan(Record):
    schema: Literal["riido.audit-plan/1"] = "riido.audit-plan/1"
    id: AuditName
    source_commit: CommitId
    dataset: str
    toolchain: str
    toolchain_identity: str
    platform: str
    build: AuditBuild
    # The SHA-256 of each program.
    executables: list[str]
    timeout_seconds: Seconds
    memory_mib: Mebibytes
