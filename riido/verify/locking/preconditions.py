"""What keeps a task from being locked, whatever its tests do."""

from collections.abc import Iterable

from riido.core import files, git, records
from riido.core.errors import Refusal
from riido.task.loading import Draft
from riido.task.lock import LOCK_FILE, Lock


def require_utf8_names(draft: Draft, source: Iterable[str]) -> None:
    """File names go into JSON, which holds only UTF-8."""
    files.require_utf8_names(source)
    files.require_utf8_names(f"contract/{name}" for name in draft.contract)
    files.require_utf8_names(f"wrong/{name}" for name in draft.wrong)


def require_unnamed(draft: Draft, new: Lock) -> None:
    """Evidence must go on meaning what it meant, so a lock that it names is never replaced."""
    try:
        old = records.read(draft.folder / LOCK_FILE, Lock)
        repository = git.repository_root(draft.folder)
    except Refusal:
        return
    if old != new and old.id == new.id:
        where = ["--untracked", "--", "*.json", "*.jsonl"]
        if found := git.first_file_holding(repository, [records.digest(old)], where):
            message = f"{found} names the present lock of {old.id}"
            remedy = f'Copy the task, and give the copy a new id and previous_task_id = "{old.id}".'
            raise Refusal("lock_in_evidence", message, remedy)
