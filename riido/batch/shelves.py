"""Where a batch's tasks are: in a folder of this machine, or on a server."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from riido.batch import missing_tasks
from riido.batch.predictions import BadRow
from riido.batch.workers.candidates import Settings
from riido.core import records
from riido.core.digests import key
from riido.core.errors import Refusal, RiidoError
from riido.core.shipped import code_digest
from riido.golang.toolchain import pins, releases
from riido.task.catalog import TaskFolder
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, read_lock
from riido.task.lock import Lock
from riido.verify.sealed import folders


class ShelvedTask(NamedTuple):
    # Tasks are verified in this order.
    order: tuple[str, str]
    # Stands for all that decides a verdict but the patch.
    key: str
    # What its candidates give as their task.
    path: Path
    # False if its verdicts come withheld, whatever the batch asks for.
    can_show: bool = True


class Shelf(Protocol):
    def ids(self) -> list[str]: ...

    def find(self, name: str) -> ShelvedTask | RiidoError:
        """Return an error that is this task's alone, and raise one that ends the batch."""

    def is_sealed(self, name: str) -> bool | None:
        """None if there is no such task, or its server does not say."""

    def explained(self, bad: Sequence[BadRow]) -> list[BadRow]:
        """Add to each row that lacks its task what is known of the reason."""


def task_key(lock: Lock, settings: Settings) -> str:
    release = releases.release_name(settings.go or lock.recipe.toolchain)
    toolchain = pins.pin_for(release) or releases.find(release, settings.go_root).identity
    return key(records.digest(lock), records.compact(toolchain), code_digest())


def in_order_of_numbers(name: str) -> str:
    """Tasks with close numbers share the most of what is built."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)


class FolderShelf:
    def __init__(self, folder: Path | None, settings: Settings) -> None:
        self._folder = TaskFolder(folder)
        self._settings = settings
        self._sealed: dict[str, bool | None] = {}

    def ids(self) -> list[str]:
        return self._folder.folder_names()

    def find(self, name: str) -> ShelvedTask | RiidoError:
        folder = self._folder.path / name
        if not (folder / DEFINITION_FILE).exists():
            return Refusal("unknown_task", f"there is no task at {folder}")
        try:
            found_key = task_key(read_lock(folder), self._settings)
            definition = records.read_toml(folder / DEFINITION_FILE, Definition)
        except RiidoError as error:
            return error
        self._sealed[name] = definition.is_sealed
        source = definition.source
        # Tasks of one repository share most of what is built.
        repository = source.git or source.module or os.path.normpath(folder / (source.path or ""))
        return ShelvedTask((repository, in_order_of_numbers(name)), found_key, folder)

    def is_sealed(self, name: str) -> bool | None:
        if name not in self._sealed:
            self._sealed[name] = folders.is_sealed(self._folder.path / name)
        return self._sealed[name]

    def explained(self, bad: Sequence[BadRow]) -> list[BadRow]:
        return missing_tasks.explained(bad, self._folder.path)
