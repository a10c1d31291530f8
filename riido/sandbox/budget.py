"""Hold one piece of work, such as a batch, to so many busy jobs. The machine's turns bind it as well."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Budget:
    """A job starts only while fewer than `processors` are awake. One that wakes runs on."""

    def __init__(self, processors: int, on_sleep: Callable[[], object]) -> None:
        self.processors = processors
        self._on_sleep = on_sleep
        self._changed = threading.Condition()
        self._awake: set[object] = set()
        self._asleep: set[object] = set()

    @property
    def sleeping_jobs(self) -> int:
        return len(self._asleep)

    @contextmanager
    def binding(self) -> Iterator[None]:
        """Count the jobs of this thread, and of the threads that it starts."""
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)

    def start(self, job: object) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._awake) < self.processors)
            self._awake.add(job)

    def report(self, job: object, *, is_asleep: bool) -> None:
        with self._changed:
            if is_asleep and job in self._awake:
                self._awake.remove(job)
                self._asleep.add(job)
                self._changed.notify()
                self._on_sleep()
            elif not is_asleep and job in self._asleep:
                self._asleep.remove(job)
                self._awake.add(job)

    def end(self, job: object) -> None:
        with self._changed:
            self._awake.discard(job)
            self._asleep.discard(job)
            self._changed.notify()


current: ContextVar[Budget | None] = ContextVar("budget", default=None)
