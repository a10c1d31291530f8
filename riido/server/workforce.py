"""Keep a server's workers going: processes of this machine, or a Dask cluster."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol, Self

from riido.batch.workers import cluster, processes
from riido.batch.workers.candidates import BatchCandidate, Outcome, Settings
from riido.core.errors import RiidoError, Unavailable
from riido.server.backlog import LiveBacklog, Ticket

_log = logging.getLogger(__name__)
_SECONDS_BEFORE_RESTART = 1


class _Workers(Protocol):
    @property
    def jobs(self) -> int: ...

    def run(self) -> Iterator[tuple[int, Outcome]]: ...

    def wake(self) -> None: ...

    def abandon(self, number: int) -> None: ...


_Hiring = Callable[[LiveBacklog], AbstractContextManager[_Workers]]


def of_this_machine(settings: Settings, jobs: int | None, workers: int | None) -> _Hiring:
    """Even one worker is a process of its own, so that no verdict can stall or end the server."""
    starts = processes.worker_starts(settings, jobs, workers)
    return lambda backlog: nullcontext(processes.ProcessPool(backlog, starts, _log.warning))


def of_cluster(settings: Settings, address: str) -> _Hiring:
    cluster.require_address(address)
    return lambda backlog: cluster.dispatching(backlog, address, settings, _log.warning)


class Workforce:
    """If all workers are lost, each candidate in hand gets an error, and new ones are started."""

    def __init__(self, hire: _Hiring) -> None:
        self.backlog = LiveBacklog()
        self._hire = hire
        self._workers: _Workers | None = None
        self._closing = threading.Event()
        self._has_started = threading.Event()
        self._thread = threading.Thread(target=self._keep_working, daemon=True)

    @property
    def jobs(self) -> int:
        workers = self._workers
        return workers.jobs if workers else 0

    def _work(self) -> RiidoError:
        """Return why it stopped."""
        try:
            with self._hire(self.backlog) as workers:
                self._workers = workers
                self._has_started.set()
                for number, outcome in workers.run():
                    self.backlog.settle(number, outcome)
        except RiidoError as error:
            return error
        except Exception:
            _log.exception("the workers could not be run")
        finally:
            self._workers = None
            self._has_started.set()
        return Unavailable("worker_failed", "the server has lost its workers", "See the server's log.")

    def _keep_working(self) -> None:
        while not self._closing.is_set():
            error = self._work()
            if self.backlog.is_open:
                _log.warning("%s", error)
            self.backlog.fail_all(error)
            self._closing.wait(_SECONDS_BEFORE_RESTART)

    def _wake(self) -> None:
        if workers := self._workers:
            workers.wake()

    def submit(self, candidates: Sequence[BatchCandidate]) -> list[Ticket]:
        tickets = self.backlog.add(candidates)
        self._wake()
        return tickets

    def withdraw(self, ticket: Ticket) -> None:
        number, workers = ticket.candidate.number, self._workers
        if not self.backlog.withdraw(number) and workers:
            workers.abandon(number)

    def __enter__(self) -> Self:
        self._thread.start()
        self._has_started.wait()
        return self

    def __exit__(self, *error: object) -> None:
        """What is still under way has no client, and ends with this process."""
        self.backlog.is_open = False
        self._closing.set()
        self._wake()
        if not self.backlog.running:
            self._thread.join()
