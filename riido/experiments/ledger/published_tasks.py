"""The tasks that go along with published results, so that a replay needs nothing else."""

from collections.abc import Mapping
from pathlib import Path

from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.limits import DOCUMENT
from riido.experiments.plan import planned_tasks
from riido.experiments.plan.manifest import ChildPlan
from riido.experiments.plan.plan_files import below, inside
from riido.task import loading as tasks
from riido.task import sources
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, Task
from riido.task.lock import LOCK_FILE, Lock

# Each task has a folder in this one, named by its id.
FOLDER = "tasks"
_PROMPT = "prompt.md"
_REFERENCE = "reference.patch"


def files_of(task: Task) -> dict[str, bytes]:
    """A source that only this machine has goes along. One that is published does not."""
    contents = {
        DEFINITION_FILE: files.read_text(task.folder / DEFINITION_FILE, DOCUMENT).encode(),
        LOCK_FILE: records.canonical(task.lock),
        _PROMPT: task.prompt,
        _REFERENCE: task.reference,
    }
    contents |= inside("contract", task.contract)
    for name, patch in task.wrong.items():
        contents[f"wrong/{name}.patch"] = patch
    if task.definition.source.path or sources.local_repository(task):
        contents |= inside("source", sources.source_tree(task))
    return contents


def by_task(published: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """The files of each task among all the published files."""
    found: dict[str, dict[str, bytes]] = {}
    for name, data in below(published, FOLDER).items():
        task, _, inner = name.partition("/")
        found.setdefault(task, {})[inner] = data
    return found


def parse(contents: Mapping[str, bytes], child: ChildPlan, place: Path) -> Task:
    """`contents` are the files of one task, as `files_of` gave them."""
    missing = {DEFINITION_FILE, LOCK_FILE, _PROMPT, _REFERENCE} - contents.keys()
    if missing:
        raise Refusal("evidence_changed", f"{place} lacks {min(missing)}")
    draft = tasks.Draft(
        folder=place,
        definition=records.parse_toml(contents[DEFINITION_FILE].decode(errors="replace"), Definition, place),
        prompt=contents[_PROMPT],
        contract=below(contents, "contract"),
        reference=contents[_REFERENCE],
        wrong={name.removesuffix(".patch"): data for name, data in below(contents, "wrong").items()},
        source_files=below(contents, "source") or None,
    )
    task = tasks.bind(draft, records.decode(contents[LOCK_FILE], Lock, place))
    planned_tasks.require_planned(task, child)
    return task
