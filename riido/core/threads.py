"""Work on several things at once. The work is done by other processes, so threads are enough."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Generic, Self, TypeVar

from riido.core import cgroups
from riido.core.errors import Unavailable

T = TypeVar("T")
R = TypeVar("R")


def processors() -> int:
    """Those that this process may use, or fewer under a quota."""
    return math.ceil(min(len(os.sched_getaffinity(0)), cgroups.processor_quota()[0]))


def _start(thread: threading.Thread) -> None:
    try:
        thread.start()
    except RuntimeError as error:
        remedy = "Raise the limits on processes and memory (`ulimit -u`, `ulimit -v`)."
        raise Unavailable("resource_limit", "riido cannot start a thread", remedy) from error


def _attempt(function: Callable[..., R], *arguments: object) -> tuple[R] | BaseException:
    try:
        return (function(*arguments),)
    except BaseException as error:
        return error


def _result(outcome: tuple[R] | BaseException) -> R:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome[0]


class _Pool(Generic[T, R]):
    """Unlike concurrent.futures, it imports in no time, reads its input lazily, and lets Ctrl-C through."""

    def __init__(self, function: Callable[[T], R], jobs: int) -> None:
        self.function, self.jobs, self.threads = function, jobs, list[threading.Thread]()
        self.given: SimpleQueue[tuple[T] | None] = SimpleQueue()
        self.done: SimpleQueue[tuple[R] | BaseException] = SimpleQueue()

    def work(self) -> None:
        while item := self.given.get():
            self.done.put(_attempt(self.function, item[0]))

    def submit(self, item: T) -> None:
        self.given.put((item,))
        if len(self.threads) < self.jobs:
            thread = threading.Thread(target=self.work, daemon=True)
            try:
                _start(thread)
            except Unavailable:
                if not self.threads:
                    raise
                self.jobs = len(self.threads)
            else:
                self.threads.append(thread)

    def result(self) -> R:
        return _result(self.done.get())


def as_completed(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """Yield each result as it comes. After an error, running calls are awaited, but not after Ctrl-C."""
    pool, running, waits = _Pool(function, jobs), 0, True
    try:
        for item in items:
            pool.submit(item)
            running += 1
            if running == jobs:
                running -= 1
                yield pool.result()
        for _ in range(running):
            yield pool.result()
    except (KeyboardInterrupt, GeneratorExit):
        waits = False
        raise
    finally:
        for _ in pool.threads:
            pool.given.put(None)
        for thread in pool.threads if waits else ():
            thread.join()


def in_order(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    early: dict[int, R] = {}
    position = 0
    for index, result in as_completed(lambda pair: (pair[0], function(pair[1])), enumerate(items), jobs):
        early[index] = result
        while position in early:
            yield early.pop(position)
            position += 1


class Beside(Generic[R]):
    """One call that runs during a `with` block. Leaving awaits it, but not after Ctrl-C.

    Its error is raised on leaving, unless the block has one of its own.
    """

    _outcome: tuple[R] | BaseException

    def __init__(self, work: Callable[[], R]) -> None:
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)

    def _run(self, work: Callable[[], R]) -> None:
        self._outcome = _attempt(work)

    def __enter__(self) -> Self:
        _start(self._thread)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None:
            self.result()
        elif isinstance(error, Exception):
            self._thread.join()

    def ends_within(self, seconds: float) -> bool:
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def result(self) -> R:
        self._thread.join()
        return _result(self._outcome)
