"""Record the verdicts of a task's controls, and replay them. No verdict is ever taken from a cache."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from riido.batch.local import verify_all
from riido.core import files, git, limits, records
from riido.core.errors import Refusal, Unavailable
from riido.core.git import freezing
from riido.core.records import Record, seals
from riido.replay.comparing import require_same_verdicts
from riido.replay.piece import RESTORE, Listing, Piece, ReplayMismatch, folders_with, out_of_time
from riido.task.loading import DEFINITION_FILE, Task, load
from riido.task.lock import LOCK_FILE
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

SCHEMA = "riido.verdicts/1"
VERDICTS_FILE = "verdicts.json"
_TASKS = "recipes/tasks"
# The keys of a verdict that another Go release changes.
_OF_THE_TOOLCHAIN = ("toolchain", "locked_toolchain", "language")


class RecordedVerdicts(Record):
    schema: Literal["riido.verdicts/1"] = "riido.verdicts/1"
    task: str
    # The task's folder, and the commit that holds its lock and its controls.
    folder: str
    commit: git.CommitId
    verdicts: dict[str, Verdict]


class Recording(Record):
    """What `riido replay --record` did for one task."""

    folder: str
    verdicts: int
    # False if the folder held the verdicts of this lock and these controls already.
    created: bool


def read(folder: Path) -> RecordedVerdicts:
    data = seals.read_sealed(folder, VERDICTS_FILE)
    return records.decode(data, RecordedVerdicts, folder / VERDICTS_FILE)


def _frozen_part(task: Task, place: str) -> dict[str, bytes]:
    """The lock, which binds all else, and the controls that it leaves out."""
    controls = [path for path in task.folder.glob("controls/*") if path.is_file()]
    contents = {}
    for path in task.folder / LOCK_FILE, *controls:
        name = freezing.name_in(place, str(path.relative_to(task.folder)))
        contents[name] = files.read_bytes(path, limits.RECORD)
    return contents


def verify_controls(task: Task, go: str | None, jobs: int | None) -> dict[str, Verdict]:
    controls = task.controls()
    judged = verify_all(Verifier(task, go=go), controls.values(), jobs)
    verdicts = dict(zip(controls, judged, strict=True))
    for name, verdict in verdicts.items():
        if verdict.cause == "environment":
            said = " ".join(diagnostic.message for diagnostic in verdict.diagnostics)
            raise Unavailable(verdict.reason, f"could not verify {name} of {task.id}: {said}")
    return verdicts


def repository_tasks() -> list[str]:
    folder = git.repository_root(Path.cwd()) / _TASKS
    if found := sorted(str(path.parent) for path in folder.glob(f"*/{DEFINITION_FILE}")):
        return found
    raise Refusal("unknown_task", f"there is no task in {folder}", "Name a task's folder.")


def _load(name: str) -> Task:
    """An id means the caller's own task, before the one that came with riido."""
    if "/" not in name and not os.path.exists(name):
        own = git.repository_root(Path.cwd()) / _TASKS / name
        return load(own if own.exists() else name)
    return load(name)


def record(name: str, evidence: Path | None = None, jobs: int | None = None) -> Recording:
    """Write `verdicts/TASK` below the evidence folder. The task must be committed as it stands."""
    task = _load(name)
    repository, place = freezing.locate(task.folder)
    frozen = _frozen_part(task, place)
    commit = freezing.holding_commit(repository, frozen)
    out = (evidence or repository / "evidence") / "verdicts" / task.id
    if out.exists():
        known = read(out)
        if (known.folder, known.commit) != (place, commit):
            remedy = "Give the changed task a new id, or remove the folder to record it anew."
            message = f"{out} holds the verdicts of another lock or other controls"
            raise Refusal("output_exists", message, remedy)
        return Recording(folder=str(out), verdicts=len(known.verdicts), created=False)
    verdicts = verify_controls(task, None, jobs)
    recorded = RecordedVerdicts(task=task.id, folder=place, commit=commit, verdicts=verdicts)
    seals.write_sealed(out, {VERDICTS_FILE: records.canonical(recorded)})
    return Recording(folder=str(out), verdicts=len(recorded.verdicts), created=True)


def find(listing: Listing) -> Iterable[Piece]:
    return folders_with(listing, SCHEMA, (VERDICTS_FILE,))


def _observed(task: str, verdicts: dict[str, Verdict], left_out: Iterable[str]) -> dict[str, object]:
    blanks = dict.fromkeys(left_out)
    observations = {name: verdict.observation() | blanks for name, verdict in verdicts.items()}
    return {"task": task, "verdicts": observations}


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    recorded, repository = read(piece.path), piece.repository()
    if recorded.folder and not files.is_inside(recorded.folder):
        raise ReplayMismatch("evidence_changed", f"{recorded.folder!r} is not in the repository", RESTORE)
    task = load(repository / recorded.folder)
    commit = git.resolve_commit(repository, recorded.commit)
    freezing.require_frozen(repository, commit, _frozen_part(task, recorded.folder))
    verdicts = verify_controls(task, go, None)
    for name, then in recorded.verdicts.items():
        if name in verdicts and verdicts[name].reason == "wall_limit" and then.reason != "wall_limit":
            raise out_of_time(name)
        if name in verdicts and then.tests is None:
            # It was recorded before verdicts had them.
            verdicts[name] = verdicts[name].model_copy(update={"tests": None})

    notes: list[str] = []
    left_out: tuple[str, ...] = ()
    if go not in (None, task.lock.recipe.toolchain):
        notes.append(f"verified with {go}, not {task.lock.recipe.toolchain}")
        left_out = _OF_THE_TOOLCHAIN
    expected = _observed(recorded.task, recorded.verdicts, left_out)
    replayed = _observed(task.id, verdicts, left_out)
    versions = {verdict.circumstance.riido for verdict in recorded.verdicts.values()}
    require_same_verdicts(expected, replayed, VERDICTS_FILE, versions)
    return notes
