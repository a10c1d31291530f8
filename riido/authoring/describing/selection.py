"""Which tasks to describe. All that can be told without reading them whole is told before any is paid for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits
from riido.core import git, records
from riido.core.errors import Refusal
from riido.task.catalog import TaskFolder
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, locate, read_lock, shipped_ids

# Tasks with these need no statement, so they do not count against the run.
ALREADY_DESCRIBED, FINISHED = "already_described", "prompt_is_finished"
_DIGEST = "sha256:[0-9a-f]{64}"


class Permissions(NamedTuple):
    # To replace a statement that a model wrote, and one that a person did.
    again: bool = False
    overwrite: bool = False
    send_sealed: bool = False


def _folders_of(name: str) -> Iterator[Path]:
    path = Path(name)
    if path.is_dir() and not (path / DEFINITION_FILE).is_file():
        names = sorted(each for each in TaskFolder(path).folder_names() if not each.startswith("."))
        if not names:
            message = f"{name} is no task, and has none directly in it"
            raise Refusal("unknown_task", message, f"Name a folder with {DEFINITION_FILE}, or the one above.")
        yield from (path / each for each in names)
    elif not path.exists() and name in shipped_ids():
        raise Refusal(
            "task_is_shipped", f"{name} comes with riido", "Copy its folder, and describe the copy."
        )
    else:
        yield locate(name)


def folders(names: Iterable[str]) -> list[Path]:
    """Each name is a task, or a folder of tasks. A task that is named twice comes once."""
    found: dict[Path, Path] = {}
    for name in names:
        for folder in _folders_of(name):
            found.setdefault(folder.resolve(), folder)
        limits.TASKS_TO_DESCRIBE.check(len(found), name)
    return list(found.values())


def require_allowed(folder: Path, definition: Definition, allowed: Permissions) -> None:
    if not definition.prompt_is_draft:
        writer = definition.origin.get("prompt_writer")
        if writer and not (allowed.again or allowed.overwrite):
            raise Refusal(
                ALREADY_DESCRIBED, f"{writer} wrote the prompt of {folder}", "Pass --again to replace it."
            )
        if not writer and not allowed.overwrite:
            raise Refusal(FINISHED, f"the prompt of {folder} is no draft", "Pass --overwrite to replace it.")
    if definition.is_sealed and not allowed.send_sealed:
        message = f"{folder} is sealed, and its contract and reference would go to the model's service"
        raise Refusal("task_sealed", message, "If that service may see them, pass --send-sealed.")
    if not os.access(folder, os.W_OK):
        raise Refusal("not_permitted", f"{folder} cannot be written", "Describe a copy that you can write.")


def _repository_of(folder: Path, known: dict[Path, Path | None]) -> Path | None:
    """Git is asked once for all the tasks of a folder."""
    place = folder.resolve()
    if not (place / ".git").exists():
        place = place.parent
    if place not in known:
        known[place] = None
        with suppress(Refusal):
            known[place] = git.repository_root(place)
    return known[place]


def _files_by_digest(repository: Path) -> dict[str, str]:
    search = ["grep", "--untracked", "-zoIE", _DIGEST, "--", "*.json", "*.jsonl"]
    output = git.git(repository, *search, check=False, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    found = re.findall(rf"([^\0\n]+)\0(?:\d+\0)*({_DIGEST})", os.fsdecode(output))
    return {digest: name for name, digest in found}


def named_in_evidence(tasks: Sequence[Path]) -> dict[Path, Refusal]:
    """The rule of `task lock`, with one search of each repository in the place of one for each task."""
    known: dict[Path, Path | None] = {}
    by_repository = defaultdict(list)
    for folder in tasks:
        if repository := _repository_of(folder, known):
            by_repository[repository].append(folder)
    refusals = {}
    for repository, folders_there in by_repository.items():
        naming = _files_by_digest(repository)
        for folder in folders_there:
            # A lock that cannot be read is refused when its task is loaded.
            with suppress(Refusal):
                lock = read_lock(folder)
                if name := naming.get(records.digest(lock)):
                    remedy = f'Copy the task, and give the copy a new id and previous_task_id = "{lock.id}".'
                    refusals[folder] = Refusal(
                        "lock_in_evidence", f"{name} names the lock of {lock.id}", remedy
                    )
    return refusals
