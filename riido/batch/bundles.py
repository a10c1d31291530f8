"""A task as bytes, for a worker that shares no disk with the controller and takes nothing on trust."""

from functools import lru_cache
from pathlib import Path

import msgspec

from riido.batch.local import Outcome
from riido.core import forks
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.sandbox import turns
from riido.task.loading import Draft, Task, bind
from riido.task.lock import Lock
from riido.task.sources import source_tree
from riido.verify.prepared_task import code_digest
from riido.verify.verifier import Verifier

_opening = forks.Lock()


def pack(task: Task) -> bytes:
    parts = {name: getattr(task, name) for name in Draft.__struct_fields__}
    parts |= {"folder": task.id, "source_files": source_tree(task)}
    return msgspec.msgpack.encode((parts, task.lock))


@lru_cache(32)
def _opened(bundle: bytes, lock_digest: str, go: str | None) -> Verifier:
    decoder = msgspec.msgpack.Decoder(tuple[Draft, Lock], dec_hook=lambda _, folder: Path(folder))
    task = bind(*decoder.decode(bundle))
    if task.lock_digest != lock_digest:
        raise Refusal("task_changed", f"a worker was sent another lock of {task.id} than it was told")
    return Verifier(task, go=go)


def verify(bundle: bytes, lock_digest: str, verifier_digest: str, go: str | None, patch: bytes) -> Outcome:
    """Runs on a worker."""
    try:
        if code_digest() != verifier_digest:
            raise Unavailable("worker_differs", "a worker has another version of riido", "Install the same.")
        with _opening:
            verifier = _opened(bundle, lock_digest, go)
        with turns.admitted():
            return verifier.verify(patch, threads=1)
    except RiidoError as error:
        return error
