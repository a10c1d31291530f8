"""Choose each worker's next candidate, so that few workers have to build each task. No I/O."""

from collections import deque
from collections.abc import Hashable, Sequence
from pathlib import Path

from riido.batch.workers.candidates import Assignment, BatchCandidate


class Placement:
    """Tasks are begun in the order of their first candidates."""

    def __init__(self, candidates: Sequence[BatchCandidate]) -> None:
        self._waiting: dict[Path, deque[BatchCandidate]] = {}
        for candidate in candidates:
            self._waiting.setdefault(candidate.task, deque()).append(candidate)
        self._unbuilt = deque(self._waiting)
        self._current: dict[Hashable, Path] = {}
        self._total = self._left = len(candidates)

    def __len__(self) -> int:
        return self._left

    def _queue_length(self, task: Path) -> int:
        return len(self._waiting[task])

    def has_more(self, task: Path) -> bool:
        return task in self._waiting

    def _threads(self, all_jobs: int) -> int:
        """Tools waste least with one each. The last candidates get those that nothing else will want."""
        start_together = self._total <= all_jobs
        return max(1, all_jobs // (self._total if start_together else self._left))

    def next_for(self, worker: Hashable, own_jobs: int, all_jobs: int) -> Assignment:
        """From the task that it has built; else one that nobody has; else the longest queue."""
        if self._current.get(worker) not in self._waiting:
            if self._unbuilt:
                self._current[worker] = self._unbuilt.popleft()
            else:
                self._current[worker] = max(self._waiting, key=self._queue_length)
        threads = min(own_jobs, self._threads(all_jobs))
        task = self._current[worker]
        candidate = self._waiting[task].popleft()
        self._left -= 1
        if not self._waiting[task]:
            del self._waiting[task]
        return Assignment(candidate, threads)

    def put_back(self, candidate: BatchCandidate) -> None:
        """Its worker was lost."""
        if candidate.task not in self._waiting:
            self._waiting[candidate.task] = deque()
            # It is nobody's now, so no worker may go on with it as its own.
            self._current = {worker: task for worker, task in self._current.items() if task != candidate.task}
            self._unbuilt.appendleft(candidate.task)
        self._waiting[candidate.task].appendleft(candidate)
        self._left += 1
