"""Verify many candidates on this machine."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import RiidoError
from riido.core.threads import as_completed, in_order, processors
from riido.sandbox import turns
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier


class Work(NamedTuple):
    number: int
    task: Path
    patch: bytes


Outcome = Verdict | RiidoError
# Takes work that is grouped by task, and yields each piece with its outcome, as it comes.
Executor = Callable[[Sequence[Work]], Iterator[tuple[Work, Outcome]]]


def verify_all(
    verifier: Verifier, candidates: Iterable[Path | bytes], jobs: int | None = None
) -> Iterator[Verdict]:
    """Yield a new verdict for each candidate, in order. None is reused."""
    return in_order(verifier.verify, candidates, min(jobs or processors(), turns.places()))


def execute(
    works: Sequence[Work], jobs: int, go: str | None, go_root: Path | None
) -> Iterator[tuple[Work, Outcome]]:
    opening, jobs = threading.Lock(), min(jobs, turns.places())
    threads = max(1, processors() // min(jobs, len(works)))

    @lru_cache(jobs + 1)
    def opened(folder: Path) -> Verifier | RiidoError:
        try:
            return Verifier(folder, go=go, go_root=go_root)
        except RiidoError as error:
            return error

    def verify(work: Work) -> tuple[Work, Outcome]:
        with opening:
            verifier = opened(work.task)
        try:
            return work, verifier.verify(work.patch, threads=threads) if isinstance(
                verifier, Verifier
            ) else verifier
        except RiidoError as error:
            return work, error

    return as_completed(verify, works, jobs)
