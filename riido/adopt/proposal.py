"""What an inspection found, and what people decided about it."""

from typing import Literal

from pydantic import Field

from riido.core.records import Record
from riido.models.budgets import Spending

Proposed = Literal["done", "unconfirmed", "ambiguous", "todo"]
Rung = Literal["box", "issue", "verify", "assessor", "none"]
CheckStatus = Literal["passed", "vacuous", "failed", "could_not_run"]
IssueState = Literal["open", "completed", "not_planned"]
Action = Literal["drop", "keep", "undo"]
DROPPABLE = ("done", "unconfirmed")


class IssueMention(Record):
    """An issue that names an item. `in_passing` means in its body, and not as the thing that it delivers."""

    number: int | None
    title: str
    state: IssueState
    in_passing: bool = False

    @property
    def name(self) -> str:
        return f"issue #{self.number}" if self.number is not None else f"issue {self.title!r}"


class EarlierAttempt(Record):
    source: str
    status: str
    reason: str = ""


class Check(Record):
    """One `verify:` command. A `vacuous` one passed, in a way that shows nothing."""

    command: str
    status: CheckStatus
    reason: str
    exit_code: int | None = None
    output: str = ""


class Citation(Record):
    path: str
    start_line: int
    end_line: int
    quote: str
    blob: str | None = None
    # Why it does not count. None for a valid citation.
    refused: str | None = None
    # The cited lines, as the blob has them.
    lines: list[str] = Field(default_factory=list)

    @property
    def place(self) -> str:
        if self.end_line == self.start_line:
            return f"{self.path}:{self.start_line}"
        return f"{self.path}:{self.start_line}-{self.end_line}"


class Assessment(Record):
    # None if the assessor gave no answer; `reason` then says why.
    answer: Literal["done", "todo", "unsure"] | None
    reason: str
    citations: list[Citation]
    # Each call of a tool, in order.
    steps: list[str]
    spending: Spending
    reused: bool = False


class SymbolOccurrence(Record):
    symbol: str
    path: str
    # None where the symbol is the file's own name.
    line: int | None = None
    text: str = ""


class Evidence(Record):
    ticked: bool = False
    # The lines of the other items that have this id.
    same_id_at: list[int] = Field(default_factory=list)
    issues: list[IssueMention] = Field(default_factory=list)
    checks: list[Check] = Field(default_factory=list)
    assessment: Assessment | None = None
    attempts: list[EarlierAttempt] = Field(default_factory=list)
    occurrences: list[SymbolOccurrence] = Field(default_factory=list)


class ItemFinding(Record):
    id: str
    title: str
    line: int
    # Of the item's own text. A decision lasts only while that is unchanged.
    digest: str
    proposal: Proposed
    rung: Rung
    reason: str
    notes: list[str]
    evidence: Evidence
    state: Literal["todo", "dropped"] = "todo"
    decision: Literal["drop", "keep"] | None = None


class Proposal(Record):
    schema: Literal["riido.adopt-proposal/1"] = "riido.adopt-proposal/1"
    # The start of the SHA-256 of this record as first saved, with an empty id.
    id: str = ""
    # From the repository's root; absolute for a plan outside it.
    plan: str
    plan_text: str
    commit: str
    # A digest of the uncommitted changes to tracked files.
    changes: str
    base: str | None
    issues: str | None
    model: str | None
    # What this inspection spent; a reused assessment adds nothing.
    spending: Spending
    notices: list[str]
    items: list[ItemFinding]
    # Where the remaining work was last written.
    remaining: str | None = None


class Decision(Record):
    schema: Literal["riido.adopt-decision/1"] = "riido.adopt-decision/1"
    action: Action
    time: str
    plan: str
    item: str
    digest: str
    proposal_id: str
    proposal: Proposed
    rung: Rung
    model: str | None
    remaining: str
    remaining_digest: str


class Agreement(Record):
    """How people decided on one kind of proposal. Only a proposal that can be dropped has a `share`."""

    rung: Rung
    model: str | None
    proposal: Proposed
    dropped: int
    kept: int
    undone: int
    share: float | None
