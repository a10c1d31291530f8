"""Verify many candidates on this machine."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import RiidoError
from riido.core.system.threads import as_completed, in_order, processors
from riido.sandbox import turns
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier


class BatchCandidate(NamedTuple):
    # The caller's own, by which it knows the outcome.
    number: int
    task: Path
    patch: bytes


Outcome = Verdict | RiidoError
# Takes candidates that are grouped by task, and yields each with its outcome, as it comes.
Executor = Callable[[Sequence[BatchCandidate]], Iterator[tuple[BatchCandidate, Outcome]]]


def verify_all(
    verifier: Verifier, candidates: Iterable[Path | bytes], jobs: int | None = None
) -> Iterator[Verdict]:
    """Yield a new verdict for each candidate, in order. None is reused."""
    return in_order(verifier.verify, candidates, min(jobs or processors(), turns.places()))


def execute(
    candidates: Sequence[BatchCandidate], jobs: int, go: str | None, go_root: Path | None
) -> Iterator[tuple[BatchCandidate, Outcome]]:
    jobs = min(jobs, turns.places())
    threads = max(1, processors() // min(jobs, len(candidates)))
    # Without it, two threads could both open one task.
    opening = threading.Lock()

    @lru_cache(jobs + 1)
    def opened(folder: Path) -> Verifier | RiidoError:
        try:
            return Verifier(folder, go=go, go_root=go_root)
        except RiidoError as error:
            return error

    def verify(candidate: BatchCandidate) -> tuple[BatchCandidate, Outcome]:
        with opening:
            verifier = opened(candidate.task)
        if isinstance(verifier, RiidoError):
            return candidate, verifier
        try:
            return candidate, verifier.verify(candidate.patch, threads=threads)
        except RiidoError as error:
            return candidate, error

    return as_completed(verify, candidates, jobs)
