"""Work on several things at once. The work is done by other processes, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def processors() -> int:
    return len(os.sched_getaffinity(0))


class _Pool(Generic[T, R]):
    """Unlike concurrent.futures, it imports in no time, reads its input lazily, and lets Ctrl-C through."""

    def __init__(self, function: Callable[[T], R], jobs: int) -> None:
        self.function, self.jobs, self.threads = function, jobs, list[threading.Thread]()
        self.given: SimpleQueue[tuple[T] | None] = SimpleQueue()
        self.done: SimpleQueue[tuple[R] | BaseException] = SimpleQueue()

    def work(self) -> None:
        while item := self.given.get():
            try:
                self.done.put((self.function(item[0]),))
            except BaseException as error:
                self.done.put(error)

    def submit(self, item: T) -> None:
        self.given.put((item,))
        if len(self.threads) < self.jobs:
            self.threads.append(threading.Thread(target=self.work, daemon=True))
            self.threads[-1].start()

    def result(self) -> R:
        if isinstance(outcome := self.done.get(), BaseException):
            raise outcome
        return outcome[0]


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
