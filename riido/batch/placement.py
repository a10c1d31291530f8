"""Choose each worker's next candidate, so that few workers have to build each task. No I/O."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path

from riido.batch.local import Work


class Placement:
    def __init__(self, works: Iterable[Work]) -> None:
        self._waiting: dict[Path, deque[Work]] = {}
        for work in works:
            self._waiting.setdefault(work.task, deque()).append(work)
        # The largest first, so that the end of the batch is made of small pieces.
        self._unbuilt = sorted(self._waiting, key=lambda task: len(self._waiting[task]))
        self._current: dict[str, Path] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def has_more(self, task: Path) -> bool:
        return task in self._waiting

    def next_for(self, worker: str) -> Work:
        """From the task that it has built; else one that nobody has; else the longest queue."""
        if self._current.get(worker) not in self._waiting:
            queues = self._waiting
            self._current[worker] = (
                self._unbuilt.pop() if self._unbuilt else max(queues, key=lambda t: len(queues[t]))
            )
        task = self._current[worker]
        work = self._waiting[task].popleft()
        if not self._waiting[task]:
            del self._waiting[task]
        return work
