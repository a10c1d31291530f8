"""Verify many candidates on a Dask cluster."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from riido.batch.workers import bundles
from riido.batch.workers.candidates import Assignment, BatchCandidate, Outcome, Settings, encode
from riido.batch.workers.placement import Backlog, Placement
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.shipped import code_digest
from riido.core.system.threads import in_background
from riido.sandbox.budget import Budget
from riido.task.loading import load
from riido.verify.sealed.folders import withholding_errors_of

_SECONDS_BETWEEN_LOOKS = 1
_CONNECT_SECONDS = 10


def require_address(address: str) -> None:
    # Dask is an optional extra, and this is the only module that loads it.
    try:
        from distributed.comm.addressing import get_address_host_port  # noqa: PLC0415
    except ImportError as error:
        remedy = "Install riido with its `dask` extra."
        raise Unavailable("no_dask", "--scheduler needs Dask, which is not installed", remedy) from error
    try:
        get_address_host_port(address)
    except ValueError as error:
        raise Refusal("invalid_setting", f"{address} is not a scheduler's address: {error}") from error


def _connect(address: str) -> Any:
    require_address(address)
    from distributed import Client  # noqa: PLC0415
    from distributed.comm.addressing import resolve_address  # noqa: PLC0415

    try:
        # A client that fails on a bad address takes long to close.
        resolve_address(address)
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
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


class Dispatcher:
    """Keeps one candidate queued at each worker beyond those that it runs.

    Other threads may call `wake` and `abandon`.
    """

    def __init__(
        self, client: Any, backlog: Backlog, settings: Settings, note: Callable[[str], object]
    ) -> None:
        self._client = client
        self._settings = settings
        self._backlog = backlog
        self._note = note
        self.jobs = 0
        # By folder and edition. The latest is last.
        self._sent: dict[tuple[Path, Hashable], _SentTask] = {}
        # Each future's candidate and worker.
        self._running: dict[Any, tuple[BatchCandidate, str]] = {}
        self._load: Counter[str] = Counter()
        # None only wakes.
        self._done: SimpleQueue[Any] = SimpleQueue()

    def wake(self) -> None:
        """Say that the backlog has changed."""
        self._done.put(None)

    def abandon(self, number: int) -> None:
        """Dask cannot stop a call that has begun, so the verdict runs to its end."""

    def _send_task(self, folder: Path, worker: str) -> _SentTask | RiidoError:
        try:
            with withholding_errors_of(folder, show_sealed=self._settings.show_sealed):
                task = load(folder)
                packed = bundles.pack(task)
        except RiidoError as error:
            return error
        # As a computed value, and not scattered data, it outlives the worker that holds it.
        bundle = self._client.submit(
            bytes, packed, key=f"riido-task-{task.lock_digest}", workers=[worker], allow_other_workers=True
        )
        return _SentTask(bundle, task.lock_digest)

    def _sent_task(self, candidate: BatchCandidate, worker: str) -> _SentTask | RiidoError:
        """A task is sent with its first candidate. It is let go after its last, so that Dask can drop it."""
        edition = candidate.task, candidate.edition
        task = self._sent.pop(edition, None) or self._send_task(candidate.task, worker)
        if isinstance(task, _SentTask):
            self._sent[edition] = task
        for older in list(self._sent)[: -self._settings.most_open]:
            if not self._backlog.has_more(older[0]):
                del self._sent[older]
        return task

    def _submit(self, assignment: Assignment, task: _SentTask, worker: str) -> None:
        candidate, threads = assignment
        settings = self._settings.of(candidate)
        arguments = (task.bundle, task.lock_digest, code_digest(), settings, candidate.patch, threads)
        future = self._client.submit(
            _verify, *arguments, pure=False, workers=[worker], allow_other_workers=True
        )
        self._running[future] = candidate, worker
        self._load[worker] += 1
        future.add_done_callback(self._done.put)

    def _fill(self, workers: dict[str, int], spare: int) -> Iterator[tuple[int, Outcome]]:
        """Give each worker `spare` more candidates than it has threads. Yield those that cannot be sent."""
        for worker, threads in workers.items():
            while self._load[worker] < threads + spare:
                assignment = self._backlog.next_for(worker, threads, self.jobs)
                if assignment is None:
                    return
                candidate = assignment.candidate
                task = self._sent_task(candidate, worker)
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
        if future is None:
            return
        candidate, worker = self._running.pop(future)
        self._load[worker] -= 1
        yield candidate.number, _outcome(future)

    def _has_work(self) -> bool:
        return self._backlog.is_open or bool(self._running)

    def run(self) -> Iterator[tuple[int, Outcome]]:
        # Each worker's number of threads, by its address.
        workers: dict[str, int] = {}
        next_look = 0.0
        is_waiting = False
        while self._has_work():
            if time.monotonic() >= next_look:
                workers = self._client.nthreads()
                self.jobs = sum(workers.values())
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                if not workers and not is_waiting:
                    self._note("waiting for a worker")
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
        return Unavailable("worker_failed", message, "Try again.")
    outcome: Outcome = future.result()
    return outcome


@contextmanager
def dispatching(
    backlog: Backlog, address: str, settings: Settings, note: Callable[[str], object]
) -> Iterator[Dispatcher]:
    with _connect(address) as client:
        try:
            # A folder of this machine means nothing on another.
            yield Dispatcher(client, backlog, settings._replace(go_root=None), note)
        except Exception as error:
            # Dask has no one kind of error for a lost scheduler.
            if client.status == "running" and not isinstance(error, OSError):
                raise
            remedy = "Run the same command again: the verdicts so far are kept."
            raise Unavailable("no_scheduler", f"lost the scheduler at {address}: {error}", remedy) from error


def execute(
    candidates: Sequence[BatchCandidate], address: str, settings: Settings, note: Callable[[str], object]
) -> Iterator[tuple[int, Outcome]]:
    with dispatching(Placement(candidates), address, settings, note) as dispatcher:
        yield from dispatcher.run()
