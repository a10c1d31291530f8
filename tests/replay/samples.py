"""A repository with an audit and a task's verdicts, and ways to edit records."""

import json
import shutil

from riido.core import files
from riido.core.records import seals
from riido.replay import verdicts
from tests.audit.samples import SMALL, audited
from tests.samples import WRONG, patch
from tests.support import commit

VERDICTS = "evidence/verdicts/twice"


def make_evidence(repository, task, audit=SMALL):
    audited(repository, audit)
    shutil.copytree(task.folder, repository / "recipes/tasks/twice")
    commit(repository, {"recipes/tasks/twice/controls/triples.patch": patch(WRONG)})
    verdicts.record(str(repository / "recipes/tasks/twice"))
    commit(repository, {})
    return repository


def _changed(value):
    """Another value of the same form, so that it is not just its form that gives it away."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, str):
        return value[:-1] + ("1" if value.endswith("0") else "0")
    return [*value, "x"] if isinstance(value, list) else "x"


def _edits(value, path):
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from ((at, {**value, name: new}) for at, new in _edits(inner, f"{path}.{name}"))
    elif isinstance(value, list) and value:
        yield f"{path}[last]", value[:-1]
        yield from ((at, [new, *value[1:]]) for at, new in _edits(value[0], f"{path}[0]"))
    else:
        yield path, _changed(value)


def each_field_changed(path):
    """Write the file with each field changed in turn, and yield that field's name."""
    original = path.read_bytes()
    for field, edited in _edits(json.loads(original), ""):
        path.write_text(json.dumps(edited, indent=2, sort_keys=True, ensure_ascii=False) + "\n")
        yield field.lstrip(".")
    path.write_bytes(original)


def seal_again(folder):
    if (folder / seals.SEAL).exists():
        (folder / seals.SEAL).write_bytes(seals.sealed(files.read_tree(folder))[seals.SEAL])
