"""The entries of an audit's ledger: the start and the end of each attempt on a plan."""

from typing import Literal, Self

from pydantic import model_validator

from riido.core.git import CommitId
from riido.core.records import Record


class AuditAttempt(Record):
    number: int
    repeat: bool


class AttemptStart(Record):
    """Logged before any candidate runs. An attempt with no end was killed."""

    schema: Literal["riido.audit-start/1"] = "riido.audit-start/1"
    plan: str
    input_commit: CommitId
    input_folder: str
    attempt: AuditAttempt
    # Where the results go, if that is below the repository's `evidence/`, and relative to it.
    output: str | None
    time: str


class AttemptEnd(Record):
    schema: Literal["riido.audit-end/1"] = "riido.audit-end/1"
    # The SHA-256 of the attempt's start.
    start: str
    # The SHA-256 of results.json, or else the code of the error.
    results: str | None
    error: str | None

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if (self.results is None) == (self.error is None):
            raise ValueError("it needs either `results` or `error`")
        return self
