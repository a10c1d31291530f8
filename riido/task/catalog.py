"""List and find the tasks of a folder. Only their definitions are read."""

import os
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import records
from riido.core.errors import Refusal
from riido.core.shipped import RECIPES
from riido.task.definition import TASK_ID, Definition
from riido.task.loading import DEFINITION_FILE
from riido.task.lock import LOCK_FILE

_SECONDS_BETWEEN_SCANS = 2


class ListedTask(NamedTuple):
    id: str
    logical_task_id: str
    family: str | None
    source: str | None
    locked: bool


def list_tasks(tasks: Path | None = None) -> list[ListedTask]:
    """With no folder, list the shipped tasks."""
    listed = []
    for folder in sorted((tasks or RECIPES / "tasks").iterdir()):
        if not (folder / DEFINITION_FILE).is_file():
            continue
        task = records.read_toml(folder / DEFINITION_FILE, Definition)
        listed.append(
            ListedTask(
                id=task.id,
                logical_task_id=task.logical_task_id or task.id,
                family=task.family,
                source=task.source.module or task.source.git or task.source.path,
                locked=(folder / LOCK_FILE).exists(),
            )
        )
    return listed


def _stamp(path: Path) -> tuple[int, ...]:
    """Differs once the file has been written again."""
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def edition_of(task: Path) -> tuple[int, ...]:
    """Locking the task again changes it."""
    return _stamp(task / LOCK_FILE)


class TaskFolder:
    """Finds a task by its folder's name or else by its id, also if it is added later. Thread-safe."""

    def __init__(self, path: Path | str | None = None) -> None:
        """With no `path`, it has the shipped tasks."""
        self.path = Path(path or RECIPES / "tasks").absolute()
        if not self.path.is_dir():
            raise Refusal("bad_path", f"{self.path} is not a folder", "Name the folder that holds the tasks.")
        # By the name of each task's folder, the stamp of its definition and the id there.
        self._read: dict[str, tuple[tuple[int, ...], str]] = {}
        self._folders_by_id: dict[str, str] = {}
        self._scanned: tuple[tuple[int, ...], float] = ((), 0)

    def _holds_task(self, name: str) -> bool:
        return os.path.exists(f"{self.path}/{name}/{DEFINITION_FILE}")

    def folder_names(self) -> list[str]:
        return list(filter(self._holds_task, os.listdir(self.path)))

    def _id_in(self, name: str) -> str:
        """A definition that cannot be read is refused when the task is used."""
        definition = self.path / name / DEFINITION_FILE
        stamp = _stamp(definition)
        if name not in self._read or self._read[name][0] != stamp:
            try:
                self._read[name] = stamp, records.read_toml(definition, Definition).id
            except Refusal:
                self._read[name] = stamp, name
        return self._read[name][1]

    def ids(self) -> list[str]:
        """Where an id would be ambiguous, the folder's name stands for it."""
        stamp = _stamp(self.path)
        found = {name: self._id_in(name) for name in self.folder_names()}
        uses = Counter(found.values())
        self._folders_by_id = {
            task_id if uses[task_id] == 1 and task_id not in found else name: name
            for name, task_id in found.items()
        }
        self._scanned = stamp, time.monotonic()
        return sorted(task_id for task_id in self._folders_by_id if re.match(TASK_ID, task_id))

    def _folder_with_id(self, task_id: str) -> str | None:
        name = self._folders_by_id.get(task_id)
        stamp, scanned_at = self._scanned
        # Many requests for tasks that are missing must not each read the whole folder.
        is_recent = stamp == _stamp(self.path) and time.monotonic() - scanned_at < _SECONDS_BETWEEN_SCANS
        if (name is None and not is_recent) or (name is not None and self._id_in(name) != task_id):
            self.ids()
        return self._folders_by_id.get(task_id)

    def locate(self, task_id: str) -> Path:
        """No id leads out of the folder."""
        if re.match(TASK_ID, task_id):
            name = task_id if self._holds_task(task_id) else self._folder_with_id(task_id)
            if name:
                return self.path / name
        raise Refusal("unknown_task", f"there is no task {task_id[:200]!a}", "Check the list of tasks.")
