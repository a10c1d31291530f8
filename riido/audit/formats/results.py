"""`results.json`: what each source returned, beside what was expected."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import Field

from riido.audit.formats import cells
from riido.audit.formats.attempts import AuditAttempt
from riido.audit.formats.cells import Cell
from riido.audit.formats.recipe import AuditName
from riido.core.git import CommitId
from riido.core.records import Record
from riido.core.records.circumstance import Circumstance

RESULTS = "results.json"
State = Literal["match", "mismatch", "unknown"]
Label = Literal["matches_finite_literals", "mismatches_finite_literals", "unknown_finite_literals"]
RowState = Literal["finite_answerable", "finite_no_answer", "finite_unknown"]
_LINE = b'{"case":%d,%s"expected":%s,"got":%s,"input":%s,"property":%s,"source":%s,"state":%s}'
# The same few names stand in every line.
_quoted = lru_cache(4096)(cells.encode)


# A dataclass for the same reason as `Case`.
@dataclass(slots=True)
class Observation:
    source: str
    property: str
    case: int
    input: Cell
    expected: Cell
    got: Cell
    state: State
    # Of an unknown. A fault of the machine fails the attempt instead.
    cause: Annotated[Literal["candidate"] | None, Field(exclude_if=lambda cause: cause is None)] = None

    def line(self) -> bytes:
        cause = b'"cause":%s,' % _quoted(self.cause) if self.cause else b""
        names = (_quoted(self.property), _quoted(self.source), _quoted(self.state))
        return _LINE % (self.case, cause, self.expected, self.got, self.input, *names)


class CandidateResult(Record):
    source: str
    label: Label
    # Places in `source_results`.
    evidence_indices: list[int]


class RowResult(Record):
    request: str
    property: str
    state: RowState
    candidates: list[CandidateResult]


class AuditScope(Record):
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


class AuditResults(Record):
    """A replay reproduces all but `attempt`, which the ledger confirms, and `circumstance`."""

    schema: Literal["riido.audit-results/1"] = "riido.audit-results/1"
    id: AuditName
    source_commit: CommitId
    input_commit: CommitId
    input_folder: str
    plan: str
    scope: AuditScope
    counts: dict[str, int]
    source_results: list[Observation]
    rows: list[RowResult]
    attempt: AuditAttempt
    circumstance: Circumstance

    def stored(self) -> bytes:
        outline = self.model_copy(update={"source_results": []})
        return cells.with_tables(outline, "source_results", [map(Observation.line, self.source_results)])
