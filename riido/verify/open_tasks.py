"""The tasks that one process has open. The cache can drop nothing of these, so they are kept few."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from riido.core import forks
from riido.core.errors import RiidoError
from riido.verify.service import blamed_on_candidate
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier


class _OpenTask:
    def __init__(self, opener: Callable[[], Verifier]) -> None:
        self.users = 0
        self._opener = opener
        self._opening = forks.ThreadLock()
        self.verifier: Verifier | None = None

    def open(self) -> Verifier:
        with self._opening:
            if self.verifier is None:
                self.verifier = self._opener()
            return self.verifier


class OpenTasks:
    """Holds each task that has a verdict under way, and the `most` that were asked for last. Thread-safe."""

    def __init__(self, most: int = 1) -> None:
        self._most = most
        self._lock = forks.ThreadLock()
        # The latest is last.
        self._tasks: dict[Hashable, _OpenTask] = {}

    def drop_idle(self, *, but_latest: int = 0) -> None:
        with self._lock:
            older = list(self._tasks)[: max(0, len(self._tasks) - but_latest)]
            dropped = [self._tasks.pop(name) for name in older if not self._tasks[name].users]
        # Letting go of a task removes files, which must not hold up the other threads.
        dropped.clear()

    @contextmanager
    def _using(self, name: Hashable, opener: Callable[[], Verifier]) -> Iterator[_OpenTask]:
        with self._lock:
            task = self._tasks.pop(name, _OpenTask(opener))
            self._tasks[name] = task
            task.users += 1
        try:
            self.drop_idle(but_latest=self._most)
            yield task
        finally:
            with self._lock:
                task.users -= 1
            self.drop_idle(but_latest=self._most)

    def verify(
        self, name: Hashable, opener: Callable[[], Verifier], judge: Callable[[Verifier], Verdict]
    ) -> Verdict | RiidoError:
        """`opener` is called if no task of that name is open. Only that task's candidates wait for it."""
        with self._using(name, opener) as task:
            try:
                verifier = task.open()
            except RiidoError as error:
                return error.with_traceback(None)
            try:
                return judge(verifier)
            except RiidoError as error:
                # It is a new error, since a traceback would keep the task open.
                return blamed_on_candidate(error)
