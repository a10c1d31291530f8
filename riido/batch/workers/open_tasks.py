"""The tasks that one process has open. The cache can drop nothing of these, so they are kept few."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from riido.batch.workers.candidates import BadPatch
from riido.core import forks
from riido.core.errors import RiidoError
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

_FAULTS_OF_A_PATCH = ("limit_exceeded", "not_utf8")


class _OpenTask:
    def __init__(self, opener: Callable[[], Verifier]) -> None:
        self.users = 0
        self._opener = opener
        self._opening = threading.Lock()
        self._opened: Verifier | RiidoError | None = None

    def verifier(self) -> Verifier | RiidoError:
        with self._opening:
            if self._opened is None:
                try:
                    self._opened = self._opener()
                except RiidoError as error:
                    self._opened = error
            return self._opened


class OpenTasks:
    """Holds each task that has a verdict under way, and the one that was asked for last. Thread-safe."""

    def __init__(self) -> None:
        self._lock = forks.ThreadLock()
        self._tasks: dict[Hashable, _OpenTask] = {}
        self._latest: Hashable = None

    def _drop_idle(self) -> None:
        self._tasks = {name: task for name, task in self._tasks.items() if task.users or name == self._latest}

    @contextmanager
    def _using(self, name: Hashable, opener: Callable[[], Verifier]) -> Iterator[_OpenTask]:
        with self._lock:
            task = self._tasks.setdefault(name, _OpenTask(opener))
            task.users += 1
            self._latest = name
            self._drop_idle()
        try:
            yield task
        finally:
            with self._lock:
                task.users -= 1
                self._drop_idle()

    def verify(
        self, name: Hashable, opener: Callable[[], Verifier], patch: bytes, threads: int
    ) -> Verdict | RiidoError:
        """`opener` is called if no task of that name is open. Only that task's candidates wait for it."""
        with self._using(name, opener) as task:
            verifier = task.verifier()
            if isinstance(verifier, RiidoError):
                return verifier
            try:
                return verifier.verify(patch, threads=threads)
            except RiidoError as error:
                kind = BadPatch if error.code in _FAULTS_OF_A_PATCH else type(error)
                # It is a new error, since a traceback would keep the task open.
                return kind(error.code, error.message, error.remedy)
