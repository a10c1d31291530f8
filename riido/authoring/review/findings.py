"""What a review has to say about a task."""

from typing import Literal

from riido.core.records import Record

SEALED = "not shown, since the task is sealed"


class ReviewFinding(Record):
    severity: Literal["fault", "unknown", "warning"]
    code: str
    message: str

    def sealed(self) -> "ReviewFinding":
        return self.model_copy(update={"message": SEALED})


def fault(code: str, message: str) -> ReviewFinding:
    """The task fails its review."""
    return ReviewFinding(severity="fault", code=code, message=message)


def unknown(code: str, message: str) -> ReviewFinding:
    """This machine could not decide."""
    return ReviewFinding(severity="unknown", code=code, message=message)


def warning(code: str, message: str) -> ReviewFinding:
    return ReviewFinding(severity="warning", code=code, message=message)
