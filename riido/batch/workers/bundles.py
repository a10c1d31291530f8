"""A task as bytes, for a worker that shares no disk with the controller and takes nothing on trust."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from riido.batch.workers.candidates import Settings
from riido.batch.workers.judging import judge
from riido.core import records
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.records import Record
from riido.core.shipped import code_digest
from riido.sandbox import turns
from riido.task.definition import Definition
from riido.task.loading import Draft, Task, bind
from riido.task.lock import Lock
from riido.task.sources import source_tree
from riido.verify.open_tasks import OpenTasks
from riido.verify.sealed.verifier import Verifier
from riido.verify.verdict import Verdict

# One for all the work that keeps as many open.
_open_tasks = cache(OpenTasks)


class _Bundle(Record, ser_json_bytes="base64", val_json_bytes="base64"):
    definition: Definition
    lock: Lock
    prompt: bytes
    contract: dict[str, bytes]
    reference: bytes
    wrong: dict[str, bytes]
    source: dict[str, bytes]


def pack(task: Task) -> bytes:
    bundle = _Bundle(
        definition=task.definition,
        lock=task.lock,
        prompt=task.prompt,
        contract=task.contract,
        reference=task.reference,
        wrong=task.wrong,
        source=source_tree(task),
    )
    return bundle.model_dump_json().encode()


def _unpack(data: bytes) -> Task:
    bundle = records.decode(data, _Bundle, "the task that a worker was sent")
    draft = Draft(
        folder=Path(bundle.definition.id),
        definition=bundle.definition,
        prompt=bundle.prompt,
        contract=bundle.contract,
        reference=bundle.reference,
        wrong=bundle.wrong,
        source_files=bundle.source,
    )
    return bind(draft, bundle.lock)


def _open(bundle: bytes, lock_digest: str, **options: Any) -> Verifier:
    task = _unpack(bundle)
    if task.lock_digest != lock_digest:
        raise Refusal("task_changed", f"a worker was sent another lock of {task.id} than it was told")
    return Verifier(task, **options)


def verify(
    bundle: bytes, lock_digest: str, verifier_digest: str, settings: Settings, patch: bytes, threads: int = 1
) -> Verdict | RiidoError:
    """Runs on a worker."""
    if code_digest() != verifier_digest:
        return Unavailable("worker_differs", "a worker has another version of riido", "Install the same.")
    task = (bundle, lock_digest)
    with turns.admitted():
        return judge(_open_tasks(settings.most_open), task, partial(_open, *task), settings, patch, threads)
