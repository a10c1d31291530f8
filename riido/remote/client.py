"""A verifier that runs elsewhere, behind `riido serve`."""

import base64
import os
import re
import threading
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from riido.core import files, records
from riido.core.errors import Refusal, Unavailable
from riido.core.system.threads import DaemonExecutor
from riido.patch.limits import PATCH
from riido.remote.messages import Health, TaskIdentity, TaskList, VerifyRequest
from riido.remote.retrying import Endpoint
from riido.remote.transport import Call
from riido.task.definition import TASK_ID
from riido.task.spec import Spec
from riido.verify.service import VerifierService, blamed_on_candidate, require_candidate
from riido.verify.verdict import Verdict
from riido.verify.withholding import of_sealed_task

if TYPE_CHECKING:
    from riido.task.starting_source import StartingSource

T = TypeVar("T")
_SOURCES_KEPT = 4


def _checked_id(task_id: str) -> str:
    if not re.match(TASK_ID, task_id):
        raise Refusal("unknown_task", f"{task_id[:200]!a} is not a task's id", "A server takes no path.")
    return task_id


def _fetch_source(endpoint: Endpoint, task_id: str, lock: str) -> "StartingSource":
    """`lock` tells a kept source from that of a later lock."""
    # It needs Git, which a client that sends only patches need not load.
    from riido.task.starting_source import unpack  # noqa: PLC0415

    return unpack(endpoint.ask(f"/tasks/{task_id}/source"), f"the source of {task_id} at {endpoint.url}")


class Client(VerifierService):
    """Retries while the server is busy or restarting, for up to `timeout_seconds`.

    `token` defaults to RIIDO_TOKEN. At most `connections` verdicts are asked for at once, and others wait.
    A sealed task's verdicts hold only digests and outcomes, unless both sides have `show_sealed`.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout_seconds: float = 3600,
        connections: int = 128,
        show_sealed: bool = False,
    ) -> None:
        if timeout_seconds <= 0 or connections < 1:
            raise Refusal("invalid_setting", "`timeout_seconds` and `connections` must be above 0")
        self._endpoint = Endpoint(url, token, timeout_seconds)
        self._connections = connections
        self._show_sealed = show_sealed
        # By process, since a forked child lacks the threads that would give theirs back.
        self._free_connections: dict[int, threading.Semaphore] = {}
        self._sources = lru_cache(_SOURCES_KEPT)(partial(_fetch_source, self._endpoint))

    def _read(self, answer: bytes, kind: type[T]) -> T:
        try:
            return records.parse(answer, kind)
        except records.Invalid as error:
            message = f"cannot read the answer of {self._endpoint.url}: {records.complaint(error, kind)}"
            raise Unavailable("bad_answer", message, "Check the address, and update riido here.") from error

    def health(self) -> Health:
        return self._read(self._endpoint.ask("/health"), Health)

    def task_ids(self) -> list[str]:
        return self._read(self._endpoint.ask("/tasks"), TaskList).tasks

    def identity(self, task_id: str) -> TaskIdentity:
        return self._read(self._endpoint.ask(f"/tasks/{_checked_id(task_id)}"), TaskIdentity)

    def partition(self, task_id: str) -> str | None:
        """None from the server of riido 0.2.0."""
        return self.identity(task_id).partition

    def spec(self, task_id: str) -> Spec:
        return self._read(self._endpoint.ask(f"/tasks/{_checked_id(task_id)}/spec"), Spec)

    def _source(self, task_id: str) -> "StartingSource":
        return self._sources(task_id, self.identity(task_id).lock)

    def checkout(self, task_id: str, folder: Path) -> None:
        self._source(task_id).check_out(folder)

    def capture(self, task_id: str, folder: Path) -> bytes:
        # It needs Git too.
        from riido.verify.candidate.capturing import capture  # noqa: PLC0415

        return capture(self._source(task_id), self.spec(task_id).mutable, folder)

    def _patch_of(self, task_id: str, candidate: Path | bytes) -> bytes:
        require_candidate(candidate)
        if isinstance(candidate, Path) and candidate.is_dir():
            candidate = self.capture(task_id, candidate)
        try:
            patch = files.read_bytes(candidate, PATCH) if isinstance(candidate, Path) else candidate
            PATCH.check(len(patch), "the candidate")
        except Refusal as refusal:
            raise blamed_on_candidate(refusal) from refusal
        return patch

    def _verify(self, task_id: str, candidate: Path | bytes, fail_fast: bool, call: Call) -> Verdict:
        free = self._free_connections.setdefault(os.getpid(), threading.Semaphore(self._connections))
        with free:
            patch = base64.b64encode(self._patch_of(task_id, candidate)).decode()
            request = VerifyRequest(task=_checked_id(task_id), patch_base64=patch, fail_fast=fail_fast)
            body = request.model_dump_json(exclude_none=True).encode()
            verdict = self._read(self._endpoint.ask("/verify", body, call), Verdict)
        return of_sealed_task(verdict, show_sealed=self._show_sealed) if verdict.sealed else verdict

    def verify(self, task_id: str, candidate: Path | bytes, *, fail_fast: bool = False) -> Verdict:
        return self._verify(task_id, candidate, fail_fast, Call(self._endpoint.timeout_seconds))

    async def verify_async(
        self, task_id: str, candidate: Path | bytes, *, fail_fast: bool = False
    ) -> Verdict:
        """Cancelling it frees its place on the server."""
        # Slow to import, and already loaded by whoever awaits this.
        import asyncio  # noqa: PLC0415

        call = Call(self._endpoint.timeout_seconds)
        work = partial(self._verify, task_id, candidate, fail_fast, call)
        # The event loop's own threads are too few to keep a large server busy.
        with DaemonExecutor(1) as executor:
            try:
                return await asyncio.wrap_future(executor.submit(work))
            finally:
                call.abandon()

    def close(self) -> None:
        """No connection outlasts its call, so only memory is freed."""
        self._sources.cache_clear()
