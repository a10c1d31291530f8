"""Tasks from the rows of SWE-bench and its relatives."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.authoring import importing
from riido.authoring.importers import dataset_file, language, row_source, row_task, rows
from riido.authoring.importers.rows import DatasetRow
from riido.authoring.importing import ImportItem, ImportRun
from riido.authoring.making import TaskSettings
from riido.authoring.outcomes import OutcomeSummary
from riido.core.errors import Refusal
from riido.task.definition import TASK_ID


class _NamedRow(NamedTuple):
    # Its id. One without an id of its own is named by its place.
    name: str
    row: DatasetRow | Refusal
    has_id: bool = True
    unknown_keys: Collection[str] = ()


def _task_id(value: object, taken: Collection[str]) -> str:
    if isinstance(value, Refusal):
        raise value
    name = rows.identifier(value)
    if name is None:
        raise Refusal("invalid_file", "the row's instance_id is missing")
    if name in taken:
        raise Refusal("duplicate_id", f"an earlier row has the id {name}")
    if not re.match(TASK_ID, name):
        raise Refusal("invalid_file", f"the row's instance_id is not valid: it should match '{TASK_ID}'")
    return name


def _usable_row(value: object, settings: TaskSettings) -> DatasetRow:
    """Make every check that needs no clone."""
    language.require_go(value)
    row = rows.parse(value, "the row")
    row_source.require_valid(row.revisions)
    if not row.statement.strip():
        raise Refusal("no_statement", "the row states no problem")
    if settings.as_published and not row.fail_to_pass:
        raise Refusal("no_listed_tests", "the row lists no fail-to-pass test, so an empty patch would pass")
    return row


def _named_rows(path: Path, settings: TaskSettings) -> Iterator[_NamedRow]:
    taken: set[str] = set()
    for place, value in dataset_file.read(path):
        try:
            task_id = _task_id(value, taken)
        except Refusal as error:
            yield _NamedRow(f"{path.name}, {place}", error, has_id=False)
            continue
        taken.add(task_id)
        try:
            yield _NamedRow(task_id, _usable_row(value, settings), unknown_keys=rows.unknown_keys(value))
        except Refusal as error:
            yield _NamedRow(task_id, error)


class _Contents(NamedTuple):
    names: list[str]
    usable: int
    unknown_keys: list[str]


def _contents(path: Path, settings: TaskSettings) -> _Contents:
    """Read the file through once, and keep no row. It is refused unless some row has an id."""
    names = []
    faults = []
    usable = 0
    unknown_keys: set[str] = set()
    for named in _named_rows(path, settings):
        names.append(named.name)
        unknown_keys.update(named.unknown_keys)
        if not isinstance(named.row, Refusal):
            usable += 1
        elif not named.has_id:
            faults.append(named.row.message)
    if len(faults) == len(names):
        message = f"{path} holds no row with an id"
        if faults:
            message += f": {faults[0]}"
        raise Refusal("invalid_file", message, "Name a file of SWE-bench rows.")
    # Each line that holds an array has a "row 1".
    return _Contents(list(dict.fromkeys(names)), usable, sorted(unknown_keys))


def _items(path: Path, clones: Path | None, settings: TaskSettings) -> Iterator[ImportItem]:
    for named in _named_rows(path, settings):
        if isinstance(named.row, Refusal):
            yield ImportItem(named.name, named.row)
        else:
            yield ImportItem(named.name, partial(row_task.make, named.row, clones, settings))


def import_rows(
    path: Path, clones: Path | None, out: Path, settings: TaskSettings, run: ImportRun
) -> OutcomeSummary:
    """Each row becomes OUT/INSTANCE_ID, where `riido batch` looks for it, or a reason."""
    settings.require_valid()
    if clones and not clones.is_dir():
        raise Refusal("bad_path", f"{clones} is not a folder", "Check --repositories.")
    contents = _contents(path, settings)
    items = _items(path, clones, settings)
    summary = importing.import_each(items, contents.names, contents.usable, out, settings, run)
    return summary.model_copy(update={"unknown_keys": contents.unknown_keys or None})
