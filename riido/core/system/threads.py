"""Work on several things at once. The work is done by other processes, so threads are enough."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from riido.core.errors import Unavailable
from riido.core.system import cgroups

T = TypeVar("T")
R = TypeVar("R")


def processors() -> int:
    """Those that this process may use, or fewer under a quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, cgroups.processor_quota()[0]))


class DaemonExecutor:
    """Runs calls on up to `jobs` threads. Leaving its `with` block awaits them, but not after Ctrl-C.

    Python awaits a `ThreadPoolExecutor`'s threads at exit, which would hold Ctrl-C up until each sandbox
    ends by itself. Its `submit` also loses the future when a thread cannot start.
    """

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._threads: list[threading.Thread] = []
        # None ends one thread.
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def _work(self) -> None:
        while queued := self._calls.get():
            call, future = queued
            if not future.set_running_or_notify_cancel():
                continue
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._work, daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            if not self._threads:
                remedy = "Raise the limits on processes and memory (`ulimit -u`, `ulimit -v`)."
                raise Unavailable("resource_limit", "riido cannot start a thread", remedy) from error
            # Those that did start share the work.
            self._jobs = len(self._threads)
        else:
            self._threads.append(thread)

    def submit(self, call: Callable[[], R]) -> Future[R]:
        if len(self._threads) < self._jobs:
            self._add_thread()
        future: Future[R] = Future()
        # The call belongs to the same piece of work as its caller, and so to the same budget.
        self._calls.put((partial(copy_context().run, call), future))
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        for _ in self._threads:
            self._calls.put(None)
        # Ctrl-C is no `Exception`, and neither is the closing of a generator that its caller has left.
        if error is None or isinstance(error, Exception):
            for thread in self._threads:
                thread.join()


def as_completed(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """Yield each result as it comes. An item is taken only when fewer than `jobs` are under way.

    After an error, running calls are awaited, but not after Ctrl-C.
    """
    finished: SimpleQueue[Future[R]] = SimpleQueue()
    running = 0
    with DaemonExecutor(jobs) as executor:
        for item in items:
            executor.submit(partial(function, item)).add_done_callback(finished.put)
            running += 1
            if running == jobs:
                running -= 1
                yield finished.get().result()
        for _ in range(running):
            yield finished.get().result()


def by_number(results: Iterable[tuple[int, R]]) -> Iterator[R]:
    """Put results that are numbered from 0 in their order. Each is yielded as soon as it can be."""
    early: dict[int, R] = {}
    position = 0
    for index, result in results:
        early[index] = result
        while position in early:
            yield early.pop(position)
            position += 1


def in_order(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """`as_completed`, in the order of the items. A slow item does not keep later ones from starting."""

    def numbered(pair: tuple[int, T]) -> tuple[int, R]:
        index, item = pair
        return index, function(item)

    return by_number(as_completed(numbered, enumerate(items), jobs))


@contextmanager
def in_background(call: Callable[[], R]) -> Iterator[Future[R]]:
    """Run one call during a `with` block. Leaving awaits it, but not after Ctrl-C.

    Its error is raised on leaving, unless the block has one of its own.
    """
    with DaemonExecutor(1) as executor:
        future = executor.submit(call)
        yield future
        future.result()
