"""What a batch gives to its workers, and what it gets back."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.core import records
from riido.core.errors import Refusal, RiidoError
from riido.verify.verdict import Verdict


class Settings(NamedTuple):
    """The same for every candidate of a batch. `Verifier` says what each means."""

    go: str | None = None
    go_root: Path | None = None
    fail_fast: bool = False


class BatchCandidate(NamedTuple):
    # The caller's own, by which it knows the outcome.
    number: int
    task: Path
    patch: bytes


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


def encode(verdict: Verdict) -> EncodedVerdict:
    values = verdict.model_dump(include=set(Verdict.model_fields))
    members = {name: records.compact(value) for name, value in values.items()}
    return EncodedVerdict(verdict.status, verdict.reason, verdict.cause, verdict.fail_fast, members)


class BadPatch(Refusal):
    """The patch itself was refused, so it counts against its model."""


Outcome = EncodedVerdict | RiidoError
# Takes candidates that are grouped by task, and yields each one's number with its outcome, as it comes.
Executor = Callable[[Sequence[BatchCandidate]], Iterator[tuple[int, Outcome]]]
