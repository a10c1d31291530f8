"""Verify many candidates on a Dask cluster."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from riido.batch import bundles
from riido.batch.local import BatchCandidate, Outcome
from riido.batch.placement import Placement
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.shipped import code_digest
from riido.task.loading import load

_SECONDS_BETWEEN_LOOKS = 1
_CONNECT_SECONDS = 10


def _connect(address: str) -> Any:
    # Dask is an optional extra, and this is the only place that loads it.
    try:
        from distributed import Client  # noqa: PLC0415
        from distributed.comm.addressing import resolve_address  # noqa: PLC0415
    except ImportError as error:
        remedy = "Install riido with its `dask` extra."
        raise Unavailable("no_dask", "--scheduler needs Dask, which is not installed", remedy) from error
    try:
        # A client that fails on a bad address takes long to close.
        resolve_address(address)
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise Refusal("invalid_setting", f"{address} is not a scheduler's address: {error}") from error
    except OSError as error:
        raise Unavailable("no_scheduler", f"cannot reach {address}", "Start `dask scheduler`.") from error


class _SentTask(NamedTuple):
    # Dask's future of the task's bytes.
    bundle: Any
    lock_digest: str


class _Dispatcher:
    """Keeps one candidate queued at each worker beyond those that it runs."""

    def __init__(self, client: Any, candidates: Sequence[BatchCandidate], go: str | None) -> None:
        self._client = client
        self._go = go
        self._placement = Placement(candidates)
        self._sent: dict[Path, _SentTask | RiidoError] = {}
        # Each future's candidate and worker.
        self._running: dict[Any, tuple[BatchCandidate, str]] = {}
        self._load: Counter[str] = Counter()
        self._done: SimpleQueue[Any] = SimpleQueue()

    def _send_task(self, folder: Path, worker: str) -> _SentTask | RiidoError:
        try:
            task = load(folder)
            packed = bundles.pack(task)
        except RiidoError as error:
            return error
        # As a computed value, and not scattered data, it outlives the worker that holds it.
        bundle = self._client.submit(
            bytes, packed, key=f"riido-task-{task.lock_digest}", workers=[worker], allow_other_workers=True
        )
        return _SentTask(bundle, task.lock_digest)

    def _sent_task(self, folder: Path, worker: str) -> _SentTask | RiidoError:
        """A task is sent with its first candidate, and let go with its last, so that Dask can drop it."""
        if folder not in self._sent:
            self._sent[folder] = self._send_task(folder, worker)
        if self._placement.has_more(folder):
            return self._sent[folder]
        return self._sent.pop(folder)

    def _submit(self, candidate: BatchCandidate, task: _SentTask, worker: str) -> None:
        arguments = (task.bundle, task.lock_digest, code_digest(), self._go, candidate.patch)
        future = self._client.submit(
            bundles.verify, *arguments, pure=False, workers=[worker], allow_other_workers=True
        )
        self._running[future] = candidate, worker
        self._load[worker] += 1
        future.add_done_callback(self._done.put)

    def _fill(self, workers: dict[str, int], spare: int) -> Iterator[tuple[BatchCandidate, Outcome]]:
        """Give each worker `spare` more candidates than it has threads. Yield those that cannot be sent."""
        for worker, threads in workers.items():
            while self._placement and self._load[worker] < threads + spare:
                candidate = self._placement.next_for(worker)
                task = self._sent_task(candidate.task, worker)
                if isinstance(task, RiidoError):
                    yield candidate, task
                else:
                    self._submit(candidate, task, worker)

    def _collect(self) -> Iterator[tuple[BatchCandidate, Outcome]]:
        """Yield one outcome, if it comes before the next look at the workers."""
        try:
            future = self._done.get(timeout=_SECONDS_BETWEEN_LOOKS)
        except Empty:
            return
        candidate, worker = self._running.pop(future)
        self._load[worker] -= 1
        yield candidate, _outcome(future)

    def _has_work(self) -> bool:
        return bool(self._placement or self._running)

    def run(self, note: Callable[[str], object]) -> Iterator[tuple[BatchCandidate, Outcome]]:
        # Each worker's number of threads, by its address.
        workers: dict[str, int] = {}
        next_look = 0.0
        is_waiting = False
        while self._has_work():
            if time.monotonic() >= next_look:
                workers = self._client.nthreads()
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                if not workers and not is_waiting:
                    note("waiting for a worker")
                is_waiting = not workers
            # Every thread has a candidate before any is queued.
            yield from self._fill(workers, spare=0)
            yield from self._fill(workers, spare=1)
            if self._has_work():
                yield from self._collect()


def _outcome(future: Any) -> Outcome:
    if future.status == "cancelled":
        raise ConnectionError("it dropped the batch's work")
    if error := future.exception():
        message = f"a worker could not verify this: {error!r}"
        return Unavailable("worker_failed", message, "Run the batch again.")
    outcome: Outcome = future.result()
    return outcome


def execute(
    candidates: Sequence[BatchCandidate], address: str, go: str | None, note: Callable[[str], object]
) -> Iterator[tuple[BatchCandidate, Outcome]]:
    with _connect(address) as client:
        try:
            yield from _Dispatcher(client, candidates, go).run(note)
        except Exception as error:
            # Dask has no one kind of error for a lost scheduler.
            if client.status == "running" and not isinstance(error, OSError):
                raise
            remedy = "Run the same command again: the verdicts so far are kept."
            raise Unavailable("no_scheduler", f"lost the scheduler at {address}: {error}", remedy) from error
