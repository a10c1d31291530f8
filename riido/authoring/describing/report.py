"""What became of each task that `task describe` was given."""

from typing import Literal

from pydantic import Field

from riido.authoring.review.findings import ReviewFinding
from riido.core.records import Record
from riido.models.budgets import Spending

# `skipped`: there was nothing to do. `failed`: the task or the statement is at fault. `unknown`: the machine
# or the service is. `remaining`: the run ended first.
Status = Literal["described", "skipped", "failed", "unknown", "remaining"]


class Description(Record):
    # As it was given, or as it lies in a folder that was given.
    folder: str
    status: Status
    reason: str
    # The rest of the texts are empty for a sealed task.
    detail: str = ""
    statement: str = ""
    # On the last statement: the warnings of one that was written, or why it was not.
    findings: list[ReviewFinding] = Field(default_factory=list)
    tries: int = 0
    spending: Spending = Spending()

    def sealed(self) -> "Description":
        """Codes and counts. Even a service's error may quote what it was sent."""
        findings = [finding.sealed() for finding in self.findings]
        return self.model_copy(update={"detail": "", "statement": "", "findings": findings})


class DescribingSummary(Record):
    writer: str
    tasks: list[Description]
    spending: Spending
    # Null if the model has no price, so that only steps and tokens were capped.
    max_usd: float | None
    # Why the run ended before its last task, if it did.
    stopped: str | None
