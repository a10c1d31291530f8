"""What a batch gives to its workers, and what it gets back."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.core import records
from riido.core.errors import RiidoError
from riido.verify.verdict import Verdict


class BatchCandidate(NamedTuple):
    # The caller's own, by which it knows the outcome.
    number: int
    task: Path
    patch: bytes
    # For this one alone.
    fail_fast: bool = False
    # A worker that has another edition of the task open reads it again.
    edition: tuple[int, ...] = ()


class Settings(NamedTuple):
    """The same for every candidate of a batch. `Verifier` says what the first three mean."""

    go: str | None = None
    go_root: Path | None = None
    fail_fast: bool = False
    # How many tasks a worker keeps open, besides those in use. A batch's candidates come task by task.
    most_open: int = 1
    # Whether verdicts go to someone who may not see the contract.
    withholds_contract: bool = False
    # Whether a sealed task's verdicts are as any other's.
    show_sealed: bool = False

    def of(self, candidate: BatchCandidate) -> "Settings":
        return self._replace(fail_fast=self.fail_fast or candidate.fail_fast)


class Assignment(NamedTuple):
    candidate: BatchCandidate
    # How many processors its verdict may use.
    threads: int


class EncodedVerdict(NamedTuple):
    """A verdict may list 20,000 tests. Its worker encodes it, so that the controller only copies bytes."""

    status: str
    reason: str
    cause: str | None
    fail_fast: bool
    # The canonical JSON of each key's value.
    members: dict[str, bytes]
    withheld: Sequence[str] = ()


def encode(verdict: Verdict) -> EncodedVerdict:
    values = verdict.model_dump(include=set(Verdict.model_fields))
    members = {name: records.compact(value) for name, value in values.items()}
    return EncodedVerdict(
        verdict.status, verdict.reason, verdict.cause, verdict.fail_fast, members, verdict.withheld
    )


Outcome = EncodedVerdict | RiidoError
# Takes candidates that are grouped by task, and yields each one's number with its outcome, as it comes.
Executor = Callable[[Sequence[BatchCandidate]], Iterator[tuple[int, Outcome]]]
