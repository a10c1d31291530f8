"""The tasks that go along with published results, so that a replay needs nothing else."""

from collections.abc import Mapping
from pathlib import Path

from riido.core import files, records
from riido.core.digests import sha256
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
# Tasks from one repository have most of their source in common, so each such file is here once, by digest.
_SHARED = "sources"
# In a task's folder: the digest of each file of such a source, by name.
_SOURCE_LIST = "source.json"
_PROMPT = "prompt.md"
_REFERENCE = "reference.patch"


def _shared_file(digest: str) -> str:
    return f"{_SHARED}/{digest.removeprefix('sha256:')}"


def files_of(task: Task) -> dict[str, bytes]:
    """By their names among the published files. A source goes along if only this machine has it."""
    contents = {
        DEFINITION_FILE: files.read_text(task.folder / DEFINITION_FILE, DOCUMENT).encode(),
        LOCK_FILE: records.canonical(task.lock),
        _PROMPT: task.prompt,
        _REFERENCE: task.reference,
    }
    contents |= inside("contract", task.contract)
    for name, patch in task.wrong.items():
        contents[f"wrong/{name}.patch"] = patch
    shared = {}
    if task.source_files is not None:
        contents |= inside("source", task.source_files)
    elif sources.local_repository(task):
        tree = sources.source_tree(task)
        digests = {name: sha256(data) for name, data in tree.items()}
        contents[_SOURCE_LIST] = records.canonical(digests)
        shared = {_shared_file(digests[name]): data for name, data in tree.items()}
    return inside(f"{FOLDER}/{task.id}", contents) | shared


def by_task(published: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """The files of each task among all the published files."""
    found: dict[str, dict[str, bytes]] = {}
    for name, data in below(published, FOLDER).items():
        task, _, inner = name.partition("/")
        found.setdefault(task, {})[inner] = data
    return found


def _source(own: Mapping[str, bytes], published: Mapping[str, bytes], place: Path) -> dict[str, bytes] | None:
    if _SOURCE_LIST not in own:
        return below(own, "source") or None
    listed = records.decode(own[_SOURCE_LIST], dict[str, str], place / _SOURCE_LIST)
    # The lock's digest of the whole source shows a file that is missing or edited.
    return {name: published.get(_shared_file(digest), b"") for name, digest in listed.items()}


def parse(
    contents: Mapping[str, bytes], published: Mapping[str, bytes], child: ChildPlan, place: Path
) -> Task:
    """`contents` are the files in the task's own folder, as `by_task` gives them."""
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
        source_files=_source(contents, published, place),
    )
    task = tasks.bind(draft, records.decode(contents[LOCK_FILE], Lock, place))
    planned_tasks.require_planned(task, child)
    return task
