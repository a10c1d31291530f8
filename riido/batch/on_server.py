"""Have a server judge a batch."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from riido.batch import missing_tasks
from riido.batch.predictions import BadRow
from riido.batch.shelves import ShelvedTask, in_order_of_numbers
from riido.batch.workers.candidates import BatchCandidate, Outcome, Settings, encode
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.system.threads import as_completed
from riido.remote.client import Client
from riido.remote.own_copy import require_same_lock
from riido.task.catalog import TaskFolder
from riido.task.definition import is_sealed
from riido.task.loading import DEFINITION_FILE
from riido.verify.sealed import folders
from riido.verify.withholding import of_sealed_task

# After one of these, no other row would fare better.
_FATAL_CODES = ("no_server", "no_scheduler", "unauthorized", "server_timeout")
# Enough to keep the server busy while answers travel, or while tests sleep.
_REQUESTS_A_JOB = 4
_MOST_REQUESTS = 128


class ServerShelf:
    """If the caller has its `own` folder of tasks, each that is there must be the server's."""

    def __init__(self, url: str, own: Path | None, requests: int | None, settings: Settings) -> None:
        self._own = TaskFolder(own).path if own else None
        self._settings = settings
        jobs = Client(url).health().jobs
        self._requests = requests or (min(_REQUESTS_A_JOB * jobs, _MOST_REQUESTS) or _MOST_REQUESTS)
        self._client = Client(url, connections=self._requests, show_sealed=settings.show_sealed)
        self._ids = self._client.task_ids()
        self._locks: dict[str, str] = {}
        self._sealed: dict[str, bool | None] = {}
        self._lost: RiidoError | None = None

    def ids(self) -> list[str]:
        return self._ids

    def find(self, name: str) -> ShelvedTask | RiidoError:
        own = self._own / name if self._own and (self._own / name / DEFINITION_FILE).exists() else None
        self._sealed[name] = folders.is_sealed(own) if own else None
        try:
            identity = self._client.identity(name)
            if identity.partition:
                self._sealed[name] = is_sealed(identity.partition)
            if own:
                require_same_lock(own, identity.lock, show_sealed=self._settings.show_sealed)
        except RiidoError as error:
            if error.code in _FATAL_CODES:
                raise
            return error
        self._locks[name] = identity.lock
        return ShelvedTask(("", in_order_of_numbers(name)), identity.key, Path(name), not identity.withholds)

    def is_sealed(self, name: str) -> bool | None:
        if name not in self._sealed:
            self.find(name)
        return self._sealed[name]

    def explained(self, bad: Sequence[BadRow]) -> list[BadRow]:
        return missing_tasks.explained(bad, self._own) if self._own else list(bad)

    def _verify(self, candidate: BatchCandidate) -> tuple[int, Outcome]:
        name = candidate.task.name
        if self._lost:
            return candidate.number, self._lost
        try:
            verdict = self._client.verify(name, candidate.patch, fail_fast=self._settings.fail_fast)
        except RiidoError as error:
            if error.code in _FATAL_CODES:
                self._lost = error
            return candidate.number, error
        if verdict.digests.lock != self._locks[name]:
            message = f"the server's task {name} was locked again during the batch"
            return candidate.number, Refusal("task_changed", message, "Run the batch again.")
        # The server of riido 0.2.0 marks no verdict, but the caller's own copy of the task may tell.
        if self._sealed[name]:
            verdict = of_sealed_task(verdict, show_sealed=self._settings.show_sealed)
        return candidate.number, encode(verdict)

    def execute(self, candidates: Sequence[BatchCandidate]) -> Iterator[tuple[int, Outcome]]:
        for number, outcome in as_completed(self._verify, candidates, self._requests):
            if not (isinstance(outcome, RiidoError) and outcome.code in _FATAL_CODES):
                yield number, outcome
        if self._lost:
            remedy = "Run the same command again: the verdicts so far are kept."
            raise Unavailable(self._lost.code, self._lost.message, remedy)
