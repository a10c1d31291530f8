"""The candidates that a server has accepted and not yet answered. There is no I/O here.

Workers take them in rounds. A round holds all that had arrived when it began, and is placed as a batch is,
so that few workers have to build each task. No candidate waits for one of a later round.
"""

import itertools
import threading
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from riido.batch.workers.candidates import Assignment, BatchCandidate, Outcome
from riido.batch.workers.placement import Placement
from riido.core.errors import RiidoError, Unavailable

# A candidate that is under way each time that a worker ends may be the cause.
_MOST_WORKERS_LOST = 3


@dataclass
class Ticket:
    candidate: BatchCandidate
    outcome: Future[Outcome] = field(default_factory=Future)
    workers_lost: int = 0


class LiveBacklog:
    """Thread-safe. Each ticket gets one outcome, unless it is withdrawn while it waits."""

    bounds_losses = True

    def __init__(self) -> None:
        self.is_open = True
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._tickets: dict[int, Ticket] = {}
        # Each ticket is in one of these three.
        self._arrivals: dict[int, BatchCandidate] = {}
        self._round = Placement([])
        self._running: set[int] = set()

    def __len__(self) -> int:
        return len(self._tickets)

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        with self._lock:
            return len(self._tickets) - len(self._running)

    def add(self, candidates: Sequence[BatchCandidate]) -> list[Ticket]:
        """It gives each candidate a number of its own."""
        with self._lock:
            tickets = [Ticket(candidate._replace(number=next(self._numbers))) for candidate in candidates]
            for ticket in tickets:
                # From here on only this class ends it, whatever happens to whoever awaits it.
                ticket.outcome.set_running_or_notify_cancel()
                self._tickets[ticket.candidate.number] = ticket
                self._arrivals[ticket.candidate.number] = ticket.candidate
        return tickets

    def _take_out(self, number: int) -> Ticket:
        ticket = self._tickets.pop(number)
        if number in self._running:
            self._running.remove(number)
        elif self._arrivals.pop(number, None) is None:
            self._round.remove(ticket.candidate)
        return ticket

    def withdraw(self, number: int) -> bool:
        """False if a worker has it. It then counts until that worker has answered."""
        with self._lock:
            if number in self._running:
                return False
            if number in self._tickets:
                self._take_out(number)
            return True

    def settle(self, number: int, outcome: Outcome) -> None:
        with self._lock:
            self._take_out(number).outcome.set_result(outcome)

    def fail_all(self, error: RiidoError) -> None:
        with self._lock:
            for number in list(self._tickets):
                self.settle(number, error)

    def has_more(self, task: Path) -> bool:
        with self._lock:
            return self._round.has_more(task)

    def next_for(self, worker: Hashable, own_jobs: int, all_jobs: int) -> Assignment | None:
        with self._lock:
            if not self._round:
                self._round.begin(list(self._arrivals.values()))
                self._arrivals.clear()
            placed = self._round.next_for(worker, own_jobs, all_jobs)
            if placed is None:
                return None
            self._running.add(placed.candidate.number)
            # A lone verdict uses every processor of its worker.
            return Assignment(placed.candidate, max(1, min(own_jobs, all_jobs // len(self._tickets))))

    def put_back(self, candidate: BatchCandidate) -> None:
        with self._lock:
            ticket = self._tickets[candidate.number]
            ticket.workers_lost += 1
            if ticket.workers_lost < _MOST_WORKERS_LOST:
                self._running.remove(candidate.number)
                self._round.put_back(candidate)
            else:
                message = f"{ticket.workers_lost} workers ended while they verified this"
                self.settle(candidate.number, Unavailable("worker_failed", message, "See the server's log."))
