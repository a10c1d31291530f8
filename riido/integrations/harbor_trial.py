"""Judge one Harbor trial. This needs nothing of Harbor but an object that acts as its environment."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.integrations import harbor_work
from riido.integrations.harbor_work import Environment, UnreadableWork
from riido.integrations.rewards.judging import Judge
from riido.verify.service import BadPatch
from riido.verify.verdict import Verdict
from riido.verify.withholding import HOW_TO_SEE

_WORKDIR = "/app"


class ExportedTask:
    def __init__(self, folder: Path, metadata: Mapping[str, object]) -> None:
        """`metadata` is that table of the folder's task.toml."""
        task_id, lock = metadata.get("riido_task"), metadata.get("riido_lock")
        self.source = folder / "environment/module.tar"
        if not (isinstance(task_id, str) and isinstance(lock, str) and self.source.is_file()):
            message = f"{folder} lacks `riido_task`, `riido_lock` or environment/module.tar"
            raise Refusal("invalid_task", message, "Make the folder with `riido task export`.")
        self.id = task_id
        self._lock = lock

    def require_same_lock(self, verdict: Verdict) -> None:
        if verdict.digests.lock != self._lock:
            message = f"{self.id} was exported with the lock {self._lock}, and now has {verdict.digests.lock}"
            remedy = "Export the task again, or give the verifier the tasks that were exported."
            raise Refusal("task_changed", message, remedy)


def _save(logs: Path, name: str, data: bytes) -> None:
    files.write_atomic(logs / name, data, replace=True, durable=False)


def _withhold(logs: Path, name: str, data: bytes) -> None:
    """Leave the file's digest in its place."""
    said = f"{name} is withheld, since the task is sealed. Its digest is {sha256(data)}.\n{HOW_TO_SEE}\n"
    _save(logs, f"{name}.withheld", said.encode())


async def _patch_of(
    judge: Judge, task: ExportedTask, environment: Environment, save: Callable[[str, bytes], None]
) -> bytes:
    scratch = Path(tempfile.mkdtemp(prefix="riido-harbor-"))
    try:
        archive, left_behind = await harbor_work.download(environment, _WORKDIR, task.source, scratch)
        if left_behind:
            save("left-behind.txt", left_behind.encode(errors="replace"))
        await asyncio.to_thread(harbor_work.unpack, archive, scratch / "work")
        return await asyncio.to_thread(judge.service().capture, task.id, scratch / "work")
    finally:
        await asyncio.to_thread(files.remove_tree, scratch)


async def reward_of(judge: Judge, task: ExportedTask, environment: Environment, logs: Path) -> float:
    """The container must have no way to `logs`. A machine's fault raises `Unavailable`."""
    # The empty patch runs no test. It shows a wrong id or lock, even if the work gets no verdict.
    untouched = await judge.verify_async(task.id, b"")
    task.require_same_lock(untouched)
    save = partial(_withhold if untouched.withheld else _save, logs)
    try:
        patch = await _patch_of(judge, task, environment, save)
        save("candidate.patch", patch)
        verdict = await judge.verify_async(task.id, patch)
    except (UnreadableWork, BadPatch) as fault:
        save("refused.txt", f"{fault}\n".encode(errors="replace"))
        return 0.0
    task.require_same_lock(verdict)
    _save(logs, "verdict.json", records.canonical(verdict))
    return judge.worth(verdict)
