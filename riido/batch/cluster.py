"""Verify many candidates on a Dask cluster."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from riido.batch import bundles
from riido.batch.local import Outcome, Work
from riido.batch.placement import Placement
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.shipped import code_digest
from riido.task.loading import load

_SECONDS_BETWEEN_LOOKS = 1
_CONNECT_SECONDS = 10


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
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


class _Dispatcher:
    """Keeps one candidate queued at each worker beyond those that it runs."""

    def __init__(self, client: Any, works: Sequence[Work], go: str | None) -> None:
        self._client, self._go, self._placement = client, go, Placement(works)
        self._sent: dict[Path, tuple[Any, str] | RiidoError] = {}
        self._running: dict[Any, tuple[Work, str]] = {}
        self._load: Counter[str] = Counter()
        self._done: SimpleQueue[Any] = SimpleQueue()

    def _bundle(self, folder: Path, worker: str) -> tuple[Any, str] | RiidoError:
        if folder not in self._sent:
            try:
                task = load(folder)
                # As a computed value, and not scattered data, it outlives the worker that holds it.
                place = {"workers": [worker], "allow_other_workers": True}
                held = self._client.submit(
                    bytes, bundles.pack(task), key=f"riido-task-{task.lock_digest}", **place
                )
                self._sent[folder] = held, task.lock_digest
            except RiidoError as error:
                self._sent[folder] = error
        return self._sent[folder] if self._placement.has_more(folder) else self._sent.pop(folder)

    def _fill(self, workers: dict[str, int], spare: int) -> Iterator[tuple[Work, Outcome]]:
        for worker, threads in workers.items():
            while self._placement and self._load[worker] < threads + spare:
                work = self._placement.next_for(worker)
                if isinstance(bundle := self._bundle(work.task, worker), RiidoError):
                    yield work, bundle
                    continue
                arguments = (*bundle, code_digest(), self._go, work.patch)
                future = self._client.submit(
                    bundles.verify, *arguments, pure=False, workers=[worker], allow_other_workers=True
                )
                self._running[future] = work, worker
                self._load[worker] += 1
                future.add_done_callback(self._done.put)

    def run(self, note: Callable[[str], object]) -> Iterator[tuple[Work, Outcome]]:
        workers: dict[str, int] | None = None
        next_look = 0.0
        while self._placement or self._running:
            if workers is None or time.monotonic() > next_look:
                before, workers = workers, self._client.nthreads()
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                if not workers and before != workers:
                    note("waiting for a worker")
            assert workers is not None
            yield from self._fill(workers, 0)
            yield from self._fill(workers, 1)
            with suppress(Empty):
                future = self._done.get(
                    timeout=_SECONDS_BETWEEN_LOOKS if self._running or self._placement else 0
                )
                work, worker = self._running.pop(future)
                self._load[worker] -= 1
                yield work, _outcome(future)


def _outcome(future: Any) -> Outcome:
    if future.status == "cancelled":
        raise ConnectionError("it dropped the batch's work")
    if error := future.exception():
        return Unavailable(
            "worker_failed", f"a worker could not verify this: {error!r}", "Run the batch again."
        )
    outcome: Outcome = future.result()
    return outcome


def execute(
    works: Sequence[Work], address: str, go: str | None, note: Callable[[str], object]
) -> Iterator[tuple[Work, Outcome]]:
    with _connect(address) as client:
        try:
            yield from _Dispatcher(client, works, go).run(note)
        except Exception as error:
            if client.status == "running" and not isinstance(error, OSError):
                raise
            remedy = "Run the same command again: the verdicts so far are kept."
            raise Unavailable("no_scheduler", f"lost the scheduler at {address}: {error}", remedy) from error
