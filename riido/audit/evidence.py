"""What an audit stores. Inputs, expected values and results stay raw JSON, which is compared as bytes."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw
from msgspec.structs import replace

from riido.audit.recipe import Mebibytes, Name, Row, Seconds, Source, require_paired
from riido.core import records
from riido.core.errors import Refusal
from riido.core.records import structs
from riido.core.records.circumstance import Circumstance
from riido.core.records.structs import Record

DATASET, PLAN, RESULTS = "dataset.json", "plan.json", "results.json"
Commit = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]
State = Literal["match", "mismatch", "unknown"]
Label = Literal["matches_finite_literals", "mismatches_finite_literals", "unknown_finite_literals"]
RowState = Literal["finite_answerable", "finite_no_answer", "finite_unknown"]
T = TypeVar("T")


def decode(data: bytes, kind: type[T], place: object) -> T:
    """Read a stored record so that its raw values have no white space."""
    try:
        dense = msgspec.json.format(data, indent=-1)
        dense.decode()
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal("invalid_file", f"{place} is not valid: {error}", "Restore it.") from error
    return records.decode(dense, kind, place)


def _with_lines(outline: Record, field: str, tables: Sequence[Sequence[Record]]) -> bytes:
    """Canonical JSON, but for the tables that fill each empty `field`: those have one item a line."""
    # No string can hold this, since its quotes would be escaped.
    first, *rests = records.canonical(outline).split(b'"%s": []' % field.encode())
    indent = first[first.rindex(b"\n") :]
    parts = [first]
    for table, rest in zip(tables, rests, strict=True):
        lines = structs.compact_lines(table)[:-1].replace(b"\n", b"," + indent + b"  ")
        parts += [b'"%s": [%s  ' % (field.encode(), indent), lines, indent, b"]", rest]
    return b"".join(parts)


class Case(Record, gc=False):
    input: Raw
    expected: Raw


class Property(Record, kw_only=True):
    id: Name
    statement: str
    cases: Annotated[list[Case], Meta(min_length=1)]


class Dataset(Record, kw_only=True):
    schema: Literal["riido.audit-dataset/1"] = "riido.audit-dataset/1"
    id: Name
    description: str
    sources: list[Source]
    # Each source's Go type, as the compiler found it.
    signatures: dict[str, str]
    properties: list[Property]
    rows: Annotated[list[Row], Meta(min_length=1)]

    def __post_init__(self) -> None:
        require_paired([item.id for item in self.sources], [item.id for item in self.properties], self.rows)

    def stored(self) -> bytes:
        outline = replace(self, properties=[replace(item, cases=[]) for item in self.properties])
        return _with_lines(outline, "cases", [item.cases for item in self.properties])


class Module(Record, kw_only=True):
    """The Go module in the source commit. Names are from the repository's root."""

    folder: str
    # Files that hold expected values. The build does not see them, so no candidate can embed one.
    withheld: list[str]
    digest: str


class Program(Record, kw_only=True):
    """What calls the sources of one package. Another package's `init` has no part in it."""

    main: Annotated[str, Meta(pattern=r"^\.(/[\w.~+-]+)*$(?!\n)")]
    sources: list[str]
    # The package's files, as the sandbox names them.
    files: list[str]


class Build(Record, kw_only=True):
    """All that decides the executables, besides the toolchain."""

    module: Module
    # A closed set, since a flag such as -toolexec would let evidence write to Go's shared cache.
    flags: list[Literal["-trimpath", "-buildvcs=false", "-ldflags=-s -w"]]
    programs: list[Program]
    # The Go that riido laid over the module, by file and line, so that a later riido builds the same.
    generated: dict[str, list[str]]


class Plan(Record, kw_only=True):
    schema: Literal["riido.audit-plan/1"] = "riido.audit-plan/1"
    id: Name
    source_commit: Commit
    dataset: str
    toolchain: str
    toolchain_identity: str
    platform: str
    build: Build
    # The SHA-256 of each program.
    executables: list[str]
    timeout_seconds: Seconds
    memory_mib: Mebibytes


class Observation(Record, gc=False, omit_defaults=True):
    source: str
    property: str
    case: int
    input: Raw
    expected: Raw
    got: Raw
    state: State
    # Of an unknown. A fault of the machine fails the attempt instead.
    cause: Literal["candidate"] | None = None


class Candidate(Record, kw_only=True):
    source: str
    label: Label
    # Places in `source_results`.
    evidence_indices: list[int]


class RowResult(Record, kw_only=True):
    request: str
    property: str
    state: RowState
    candidates: list[Candidate]


class Scope(Record, kw_only=True):
    statement: str = (
        "A label speaks of the listed inputs only. It says nothing of other inputs, of a function's "
        "general correctness or safety, or of a model's probability. finite_no_answer removes no candidate."
    )
    listed_inputs_only: bool = True
    training_eligible: bool = False
    models: int = 0
    fits: int = 0
    rankings: int = 0
    new_independent_parents: int = 0


class Attempt(Record):
    number: int
    repeat: bool


class Results(Record, kw_only=True):
    """A replay reproduces all but `attempt`, which the ledger confirms, and `circumstance`."""

    schema: Literal["riido.audit-results/1"] = "riido.audit-results/1"
    id: Name
    source_commit: Commit
    input_commit: Commit
    input_folder: str
    plan: str
    scope: Scope
    counts: dict[str, int]
    source_results: list[Observation]
    rows: list[RowResult]
    attempt: Attempt
    circumstance: Circumstance

    def stored(self) -> bytes:
        return _with_lines(replace(self, source_results=[]), "source_results", [self.source_results])


class Start(Record, kw_only=True):
    """Logged before any candidate runs. An attempt with no end was killed."""

    schema: Literal["riido.audit-start/1"] = "riido.audit-start/1"
    plan: str
    input_commit: Commit
    input_folder: str
    attempt: Attempt
    # Where the results go, if that is below the repository's `evidence/`, and relative to it.
    output: str | None
    time: str


class End(Record, kw_only=True):
    schema: Literal["riido.audit-end/1"] = "riido.audit-end/1"
    # The SHA-256 of the attempt's start.
    start: str
    # The SHA-256 of results.json, or else the code of the error.
    results: str | None
    error: str | None

    def __post_init__(self) -> None:
        if (self.results is None) == (self.error is None):
            raise ValueError("it needs either `results` or `error`")
