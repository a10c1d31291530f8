"""Verify many candidates in the threads of this process."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from riido.core.system.threads import DaemonExecutor, by_number, processors
from riido.sandbox import turns
from riido.sandbox.budget import Budget
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

T = TypeVar("T")
R = TypeVar("R")


def overlapping(function: Callable[[T], R], items: Iterable[T], jobs: int, most: int) -> Iterator[R]:
    """Yield each result as it comes, with `jobs` processors' worth of work under way.

    For each job that sleeps, one more item is taken, up to `most` at once.
    """
    # None says that a job fell asleep.
    events: SimpleQueue[Future[R] | None] = SimpleQueue()
    budget = Budget(jobs, on_sleep=partial(events.put, None))

    def call(item: T) -> R:
        with budget.binding():
            return function(item)

    under_way = 0
    with DaemonExecutor(most) as executor:
        for item in items:
            executor.submit(partial(call, item)).add_done_callback(events.put)
            under_way += 1
            while under_way >= min(jobs + budget.sleeping_jobs, most):
                if finished := events.get():
                    under_way -= 1
                    yield finished.result()
        while under_way:
            if finished := events.get():
                under_way -= 1
                yield finished.result()


def verify_all(
    verifier: Verifier, candidates: Iterable[Path | bytes], jobs: int | None = None
) -> Iterator[Verdict]:
    """Yield a new verdict for each candidate, in order. None is reused."""

    def verify(numbered: tuple[int, Path | bytes]) -> tuple[int, Verdict]:
        number, candidate = numbered
        return number, verifier.verify(candidate)

    return by_number(overlapping(verify, enumerate(candidates), jobs or processors(), turns.places()))
