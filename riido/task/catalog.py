"""List the tasks of a folder. Only their definitions are read."""

from pathlib import Path
from typing import NamedTuple

from riido.core import records
from riido.core.shipped import RECIPES
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE
from riido.task.lock import LOCK_FILE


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
