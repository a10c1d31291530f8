"""Verify many candidates on a Dask cluster."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from riido.batch.workers import bundles
from riido.batch.workers.candidates import Assignment, BatchCandidate, Outcome, Settings, encode
from riido.batch.workers.placement import Placement
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.shipped import code_digest
from riido.core.system.threads import in_background
from riido.sandbox.budget import Budget
from riido.task.loading import load

_SECONDS_BETWEEN_LOOKS = 1
_CONNECT_SECONDS = 10


def _connect(address: str) -> Any:
    # Dask is an optional extra, and this is the only module that loads it.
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


def _verify(
    bundle: bytes, lock_digest: str, verifier_digest: str, settings: Settings, patch: bytes, threads: int
) -> Outcome:
    """Runs on a worker. If a test falls asleep, the worker gets a thread for its next candidate."""
    from distributed import secede  # noqa: PLC0415

    is_idle = threading.Event()
    verify = partial(bundles.verify, bundle, lock_digest, verifier_digest, settings, patch, threads)
    with Budget(threads, on_sleep=is_idle.set).binding(), in_background(verify) as verifying:
        verifying.add_done_callback(lambda _: is_idle.set())
        is_idle.wait()
        if not verifying.done():
            secede()  # type: ignore[no-untyped-call]
    outcome = verifying.result()
    return outcome if isinstance(outcome, RiidoError) else encode(outcome)


class _SentTask(NamedTuple):
    # Dask's future of the task's bytes.
    bundle: Any
    lock_digest: str


class _Dispatcher:
    """Keeps one candidate queued at each worker beyond those that it runs."""

    def __init__(self, client: Any, candidates: Sequence[BatchCandidate], settings: Settings) -> None:
        self._client = client
        self._settings = settings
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

    def _submit(self, assignment: Assignment, task: _SentTask, worker: str) -> None:
        candidate, threads = assignment
        arguments = (task.bundle, task.lock_digest, code_digest(), self._settings, candidate.patch, threads)
        future = self._client.submit(
            _verify, *arguments, pure=False, workers=[worker], allow_other_workers=True
        )
        self._running[future] = candidate, worker
        self._load[worker] += 1
        future.add_done_callback(self._done.put)

    def _fill(self, workers: dict[str, int], spare: int) -> Iterator[tuple[int, Outcome]]:
        """Give each worker `spare` more candidates than it has threads. Yield those that cannot be sent."""
        all_threads = sum(workers.values())
        for worker, threads in workers.items():
            while self._placement and self._load[worker] < threads + spare:
                assignment = self._placement.next_for(worker, threads, all_threads)
                candidate = assignment.candidate
                task = self._sent_task(candidate.task, worker)
                if isinstance(task, RiidoError):
                    yield candidate.number, task
                else:
                    self._submit(assignment, task, worker)

    def _collect(self) -> Iterator[tuple[int, Outcome]]:
        """Yield one outcome, if it comes before the next look at the workers."""
        try:
            future = self._done.get(timeout=_SECONDS_BETWEEN_LOOKS)
        except Empty:
            return
        candidate, worker = self._running.pop(future)
        self._load[worker] -= 1
        yield candidate.number, _outcome(future)

    def _has_work(self) -> bool:
        return bool(self._placement or self._running)

    def run(self, note: Callable[[str], object]) -> Iterator[tuple[int, Outcome]]:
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
    candidates: Sequence[BatchCandidate], address: str, settings: Settings, note: Callable[[str], object]
) -> Iterator[tuple[int, Outcome]]:
    with _connect(address) as client:
        try:
            yield from _Dispatcher(client, candidates, settings).run(note)
        except Exception as error:
            # Dask has no one kind of error for a lost scheduler.
            if client.status == "running" and not isinstance(error, OSError):
                raise
            remedy = "Run the same command again: the verdicts so far are kept."
            raise Unavailable("no_scheduler", f"lost the scheduler at {address}: {error}", remedy) from error
