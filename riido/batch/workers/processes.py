"""Verify candidates on this machine. With many jobs, Python's share of the work needs several processes."""

import logging
import math
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Pipe, wait

from riido.batch.local import overlapping
from riido.batch.workers import messages
from riido.batch.workers.candidates import Assignment, BatchCandidate, Outcome, Settings
from riido.batch.workers.judging import verify_assigned
from riido.batch.workers.placement import Backlog, Placement
from riido.core.shipped import code_digest
from riido.core.system.threads import processors
from riido.sandbox import turns
from riido.verify.open_tasks import OpenTasks

# Python takes up to a tenth of a verdict's time, and the threads of one process take turns at it.
JOBS_A_PROCESS = 4
_SECONDS_TO_EXIT = 5


class _Worker:
    def __init__(self, number: int, start: messages.Start) -> None:
        self.number = number
        self.start = start
        self.under_way: dict[int, BatchCandidate] = {}
        self.is_ready = False
        self.has_started = False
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


class ProcessPool:
    """Hands out a backlog's candidates. What is left in it at the end found no worker.

    Its workers start at once, and end with `run`. Other threads may call `wake` and `abandon`.
    """

    def __init__(
        self, backlog: Backlog, starts: Sequence[messages.Start], note: Callable[[str], object]
    ) -> None:
        self._backlog = backlog
        self._starts = starts
        self._note = note
        self._workers: list[_Worker] = []
        self._started = 0
        self._replacements_left = len(starts)
        self._abandoned: deque[int] = deque()
        self._bell, self._bell_rope = socket.socketpair()
        self._bell_rope.setblocking(False)
        for start in starts:
            self._add(start)

    @property
    def jobs(self) -> int:
        return sum(worker.start.jobs for worker in list(self._workers))

    def wake(self) -> None:
        """Say that the backlog has changed."""
        # If the bell is full it is ringing already, and if it is closed the work is over.
        with suppress(OSError):
            self._bell_rope.send(b"!")

    def abandon(self, number: int) -> None:
        self._abandoned.append(number)
        self.wake()

    def _add(self, start: messages.Start) -> None:
        self._started += 1
        try:
            self._workers.append(_Worker(self._started, start))
        except OSError as error:
            self._note(f"cannot start worker {self._started}: {error.strerror}")

    def _hand_out(self) -> None:
        ready = [worker for worker in self._workers if worker.is_ready]
        for worker in sorted(ready, key=lambda worker: len(worker.under_way)):
            if assignment := self._backlog.next_for(worker.number, worker.start.jobs, self.jobs):
                worker.is_ready = False
                worker.under_way[assignment.candidate.number] = assignment.candidate
                worker.send(assignment)

    def _pass_on_abandoned(self) -> None:
        self._bell.recv(4096)
        while self._abandoned:
            number = self._abandoned.popleft()
            for worker in self._workers:
                if number in worker.under_way:
                    worker.send(messages.Abandon(number))

    def _replace(self, worker: _Worker, error: str) -> None:
        self._workers.remove(worker)
        worker.end()
        self._note(f"worker {worker.number} ended ({error}); others will verify its candidates")
        for candidate in worker.under_way.values():
            self._backlog.put_back(candidate)
        if not self._backlog.is_open:
            return
        if worker.has_started and self._backlog.bounds_losses:
            self._add(worker.start)
        elif self._replacements_left:
            self._replacements_left -= 1
            self._add(worker.start)

    def _hear(self, worker: _Worker) -> Iterator[tuple[int, Outcome]]:
        match worker.receive():
            case messages.Ready():
                worker.is_ready = worker.has_started = True
            case messages.Finished(number, outcome):
                del worker.under_way[number]
                # Only workers that end one after another, with no verdict between, are given up.
                self._replacements_left = len(self._starts)
                yield number, outcome
            case messages.Logged(logger, level, text):
                logging.getLogger(logger).log(level, "worker %d: %s", worker.number, text)
            case messages.Crashed(error):
                self._replace(worker, error)

    def _is_working(self) -> bool:
        return any(worker.under_way or self._backlog.is_open for worker in self._workers)

    def run(self) -> Iterator[tuple[int, Outcome]]:
        try:
            while self._is_working():
                self._hand_out()
                speaking = wait([self._bell, *(worker.connection for worker in self._workers)])
                for worker in [worker for worker in self._workers if worker.connection in speaking]:
                    yield from self._hear(worker)
                if self._bell in speaking:
                    self._pass_on_abandoned()
        finally:
            self._bell.close()
            self._bell_rope.close()
            # They end side by side.
            for worker in self._workers:
                worker.connection.close()
            for worker in self._workers:
                worker.end()


def _shares(total: int, parts: int) -> list[int]:
    """As even as can be, with the larger ones first."""
    return [len(range(part, total, parts)) for part in range(parts)]


def worker_starts(
    settings: Settings, jobs: int | None, processes: int | None, candidates: int = sys.maxsize
) -> list[messages.Start]:
    """Share this machine's processors among worker processes."""
    turns.allow_descriptors()
    jobs = min(jobs or processors(), processors(), turns.places())
    at_once = max(1, min(jobs, candidates))
    processes = min(processes or math.ceil(at_once / JOBS_A_PROCESS), at_once)
    log_level = logging.getLogger("riido").getEffectiveLevel()
    # In a small batch, the first worker to start must not take every candidate.
    places = min(turns.places(), max(candidates, processes))
    return [
        messages.Start(settings, own_jobs, own_places, log_level, code_digest())
        for own_jobs, own_places in zip(_shares(jobs, processes), _shares(places, processes), strict=True)
    ]


def _assignments(placement: Placement, jobs: int) -> Iterator[Assignment]:
    while assignment := placement.next_for("the controller", jobs, jobs):
        yield assignment


def execute(
    candidates: Sequence[BatchCandidate],
    settings: Settings,
    jobs: int | None,
    processes: int | None,
    note: Callable[[str], object],
) -> Iterator[tuple[int, Outcome]]:
    starts = worker_starts(settings, jobs, processes, len(candidates))
    jobs = sum(start.jobs for start in starts)
    placement = Placement(candidates)
    if len(starts) > 1:
        yield from ProcessPool(placement, starts, note).run()
        if placement:
            note(f"no worker is left, so this process verifies the other {len(placement)} candidates")
    verify = partial(verify_assigned, OpenTasks(settings.most_open), settings)
    yield from overlapping(verify, _assignments(placement, jobs), jobs, turns.places())
