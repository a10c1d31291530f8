"""Verify a batch on this machine. With many jobs, Python's share of the work needs several processes."""

import logging
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Pipe, wait

from riido.batch.workers import messages
from riido.batch.workers.candidates import Assignment, BatchCandidate, Outcome, Settings
from riido.batch.workers.placement import Placement
from riido.batch.workers.threads import verify_each
from riido.core.shipped import code_digest
from riido.core.system.threads import processors
from riido.sandbox import turns

# Python takes up to a tenth of a verdict's time, and the threads of one process take turns at it.
JOBS_A_PROCESS = 4
_SECONDS_TO_EXIT = 5


class _Worker:
    def __init__(self, number: int, start: messages.Start) -> None:
        self.number = number
        self.start = start
        self.under_way: dict[int, BatchCandidate] = {}
        self.wants_more = True
        self.connection, theirs = Pipe()
        with closing(theirs):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "riido.batch.workers.worker", str(theirs.fileno())],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        self.send(start)

    def send(self, message: object) -> None:
        # If the worker is gone, the next read says so.
        with suppress(OSError):
            self.connection.send(message)

    def receive(self) -> object:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            code = self.end()
            return messages.Crashed(f"signal {-code}" if code < 0 else f"exit code {code}")

    def end(self) -> int:
        """Its watchdog ends its sandboxes."""
        self.connection.close()
        try:
            return self._process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()


class _Pool:
    """Hands out a placement's candidates. What is left in it at the end found no worker."""

    def __init__(self, placement: Placement, jobs: int, note: Callable[[str], object]) -> None:
        self._placement = placement
        self._jobs = jobs
        self._note = note
        self._workers: list[_Worker] = []
        self._started = 0
        self._replacements_left = 0

    def _add(self, start: messages.Start) -> None:
        self._started += 1
        try:
            self._workers.append(_Worker(self._started, start))
        except OSError as error:
            self._note(f"cannot start worker {self._started}: {error.strerror}")

    def _assign(self, worker: _Worker) -> None:
        if not self._placement:
            worker.wants_more = False
            worker.send(None)
            return
        assignment = self._placement.next_for(worker.number, worker.start.jobs, self._jobs)
        worker.under_way[assignment.candidate.number] = assignment.candidate
        worker.send(assignment)

    def _replace(self, worker: _Worker, error: str) -> None:
        self._workers.remove(worker)
        worker.end()
        self._note(f"worker {worker.number} ended ({error}); others will verify its candidates")
        for candidate in worker.under_way.values():
            self._placement.put_back(candidate)
        if self._placement and self._replacements_left:
            self._replacements_left -= 1
            self._add(worker.start)

    def _hear(self, worker: _Worker) -> Iterator[tuple[int, Outcome]]:
        match worker.receive():
            case messages.Ready():
                self._assign(worker)
            case messages.Finished(number, outcome):
                del worker.under_way[number]
                yield number, outcome
            case messages.Logged(logger, level, text):
                logging.getLogger(logger).log(level, "worker %d: %s", worker.number, text)
            case messages.Crashed(error):
                self._replace(worker, error)

    def _is_working(self) -> bool:
        return any(worker.under_way or (self._placement and worker.wants_more) for worker in self._workers)

    def run(self, starts: Sequence[messages.Start]) -> Iterator[tuple[int, Outcome]]:
        self._replacements_left = len(starts)
        try:
            for start in starts:
                self._add(start)
            while self._is_working():
                speaking = wait([worker.connection for worker in self._workers])
                for worker in [worker for worker in self._workers if worker.connection in speaking]:
                    yield from self._hear(worker)
        finally:
            # They end side by side.
            for worker in self._workers:
                worker.connection.close()
            for worker in self._workers:
                worker.end()


def _shares(total: int, parts: int) -> list[int]:
    """As even as can be, with the larger ones first."""
    return [len(range(part, total, parts)) for part in range(parts)]


def _starts(settings: Settings, jobs: int, processes: int, candidates: int) -> list[messages.Start]:
    log_level = logging.getLogger("riido").getEffectiveLevel()
    # In a small batch, the first worker to start must not take every candidate.
    places = min(turns.places(), max(candidates, processes))
    return [
        messages.Start(settings, own_jobs, own_places, log_level, code_digest())
        for own_jobs, own_places in zip(_shares(jobs, processes), _shares(places, processes), strict=True)
    ]


def _assignments(placement: Placement, jobs: int) -> Iterator[Assignment]:
    while placement:
        yield placement.next_for("the controller", jobs, jobs)


def execute(
    candidates: Sequence[BatchCandidate],
    settings: Settings,
    jobs: int | None,
    processes: int | None,
    note: Callable[[str], object],
) -> Iterator[tuple[int, Outcome]]:
    turns.allow_descriptors()
    jobs = min(jobs or processors(), processors(), turns.places())
    at_once = min(jobs, len(candidates))
    processes = min(processes or math.ceil(at_once / JOBS_A_PROCESS), at_once)
    placement = Placement(candidates)
    if processes > 1:
        yield from _Pool(placement, jobs, note).run(_starts(settings, jobs, processes, len(candidates)))
        if placement:
            note(f"no worker is left, so this process verifies the other {len(placement)} candidates")
    yield from verify_each(_assignments(placement, jobs), settings, jobs, turns.places())
