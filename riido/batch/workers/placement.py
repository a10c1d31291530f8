"""Choose each worker's next candidate, so that few workers have to build each task. No I/O."""

from collections import deque
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Protocol

from riido.batch.workers.candidates import Assignment, BatchCandidate


class Backlog(Protocol):
    """The candidates that no worker has yet."""

    # Whether it gives up a candidate that keeps losing its worker.
    bounds_losses: bool

    @property
    def is_open(self) -> bool:
        """Whether any is waiting, or may still come."""

    def has_more(self, task: Path) -> bool: ...

    def next_for(self, worker: Hashable, own_jobs: int, all_jobs: int) -> Assignment | None: ...

    def put_back(self, candidate: BatchCandidate) -> None:
        """Its worker was lost."""


class Placement:
    """Tasks are begun in the order of their first candidates."""

    bounds_losses = False

    def __init__(self, candidates: Sequence[BatchCandidate]) -> None:
        self._current: dict[Hashable, Path] = {}
        self.begin(candidates)

    def begin(self, candidates: Sequence[BatchCandidate]) -> None:
        """Start again with these. Each worker keeps the task that it has built."""
        self._waiting: dict[Path, deque[BatchCandidate]] = {}
        for candidate in candidates:
            self._waiting.setdefault(candidate.task, deque()).append(candidate)
        built = set(self._current.values())
        self._unbuilt = deque(task for task in self._waiting if task not in built)
        self._total = self._left = len(candidates)

    def __len__(self) -> int:
        return self._left

    @property
    def is_open(self) -> bool:
        return bool(self._left)

    def _queue_length(self, task: Path) -> int:
        return len(self._waiting[task])

    def has_more(self, task: Path) -> bool:
        return task in self._waiting

    def _threads(self, all_jobs: int) -> int:
        """Tools waste least with one each. The last candidates get those that nothing else will want."""
        start_together = self._total <= all_jobs
        return max(1, all_jobs // (self._total if start_together else self._left))

    def next_for(self, worker: Hashable, own_jobs: int, all_jobs: int) -> Assignment | None:
        """From the task that it has built; else one that nobody has; else the longest queue."""
        if not self._left:
            return None
        if self._current.get(worker) not in self._waiting:
            while self._unbuilt and self._unbuilt[0] not in self._waiting:
                self._unbuilt.popleft()
            if self._unbuilt:
                self._current[worker] = self._unbuilt.popleft()
            else:
                self._current[worker] = max(self._waiting, key=self._queue_length)
        threads = min(own_jobs, self._threads(all_jobs))
        candidate = self._waiting[self._current[worker]][0]
        self.remove(candidate)
        return Assignment(candidate, threads)

    def remove(self, candidate: BatchCandidate) -> None:
        self._waiting[candidate.task].remove(candidate)
        self._left -= 1
        if not self._waiting[candidate.task]:
            del self._waiting[candidate.task]

    def put_back(self, candidate: BatchCandidate) -> None:
        if candidate.task not in self._waiting:
            self._waiting[candidate.task] = deque()
            # It is nobody's now, so no worker may go on with it as its own.
            self._current = {worker: task for worker, task in self._current.items() if task != candidate.task}
            self._unbuilt.appendleft(candidate.task)
        self._waiting[candidate.task].appendleft(candidate)
        self._left += 1
