"""Choose each worker's next candidate, so that few workers have to build each task. No I/O."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path

from riido.batch.local import BatchCandidate


class Placement:
    def __init__(self, candidates: Iterable[BatchCandidate]) -> None:
        self._waiting: dict[Path, deque[BatchCandidate]] = {}
        for candidate in candidates:
            self._waiting.setdefault(candidate.task, deque()).append(candidate)
        # The largest is taken first, so that the end of the batch is made of small pieces.
        self._unbuilt = sorted(self._waiting, key=self._queue_length)
        self._current: dict[str, Path] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def _queue_length(self, task: Path) -> int:
        return len(self._waiting[task])

    def has_more(self, task: Path) -> bool:
        return task in self._waiting

    def next_for(self, worker: str) -> BatchCandidate:
        """From the task that it has built; else one that nobody has; else the longest queue."""
        if self._current.get(worker) not in self._waiting:
            if self._unbuilt:
                self._current[worker] = self._unbuilt.pop()
            else:
                self._current[worker] = max(self._waiting, key=self._queue_length)
        task = self._current[worker]
        candidate = self._waiting[task].popleft()
        if not self._waiting[task]:
            del self._waiting[task]
        return candidate
