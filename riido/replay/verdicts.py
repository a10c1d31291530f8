"""Record the verdicts of a task's controls, and replay them. No verdict is ever taken from a cache."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from riido.batch.local import verify_all
from riido.core import files, git, limits, records
from riido.core.errors import Refusal, Unavailable
from riido.core.git import freezing
from riido.core.records import Record, seals
from riido.replay.comparing import first_difference, require_same, require_same_verdicts
from riido.replay.piece import RESTORE, Listing, Piece, ReplayMismatch, folders_with, out_of_time
from riido.task.loading import DEFINITION_FILE, Task, load
from riido.task.lock import LOCK_FILE
from riido.verify.sealed.folders import withholding_errors, withholding_errors_of
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier
from riido.verify.withholding import WHAT_IS_WITHHELD, fault_in_words, outcome_only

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
    # Absent from the records of riido 0.2.0 and earlier.
    sealed: bool | None = Field(default=None, exclude_if=lambda sealed: sealed is None)

    @property
    def is_withheld(self) -> bool:
        return any(verdict.withheld for verdict in self.verdicts.values())


class Recording(Record):
    """What `riido replay --record` did for one task."""

    folder: str
    verdicts: int
    # False if the folder held the verdicts of this lock and these controls already.
    created: bool
    # What the folder holds of a sealed task. Absent for any other.
    note: str | None = Field(default=None, exclude_if=lambda note: note is None)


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


def outcomes_only(verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
    """A patch in `wrong/` or `controls/` is named for its mistake, so each gets a number instead."""
    if any(verdict.withheld for verdict in verdicts.values()):
        return verdicts
    numbers: Counter[str] = Counter()
    found = {}
    for name in sorted(verdicts):
        folder, is_named, _ = name.partition("/")
        numbers[folder] += 1
        found[f"{folder}/{numbers[folder]}" if is_named else name] = outcome_only(verdicts[name])
    return found


def verify_controls(
    task: Task, go: str | None, jobs: int | None, show_sealed: bool = False
) -> dict[str, Verdict]:
    """The verdicts are whole. `show_sealed` decides only what an error may say."""
    controls = task.controls()
    withholds = task.definition.is_sealed and not show_sealed
    with withholding_errors(when=withholds):
        judged = verify_all(Verifier(task, go=go), controls.values(), jobs)
        verdicts = dict(zip(controls, judged, strict=True))
    for name, verdict in (outcomes_only(verdicts) if withholds else verdicts).items():
        if verdict.cause == "environment":
            said = fault_in_words(verdict)
            raise Unavailable(verdict.reason, f"could not verify {name} of {task.id}: {said}")
    return verdicts


def repository_tasks() -> list[str]:
    folder = git.repository_root(Path.cwd()) / _TASKS
    if found := sorted(str(path.parent) for path in folder.glob(f"*/{DEFINITION_FILE}")):
        return found
    raise Refusal("unknown_task", f"there is no task in {folder}", "Name a task's folder.")


def _located(name: str) -> str | Path:
    """An id means the caller's own task, before the one that came with riido."""
    if "/" not in name and not os.path.exists(name):
        own = git.repository_root(Path.cwd()) / _TASKS / name
        return own if own.exists() else name
    return name


def _recording(task: Task, out: Path, recorded: RecordedVerdicts, *, created: bool) -> Recording:
    note = None
    if recorded.is_withheld:
        note = f"{task.id} is sealed, so its record leaves out the names of controls, {WHAT_IS_WITHHELD}"
    elif task.definition.is_sealed:
        note = f"{task.id} is sealed, and its record holds {WHAT_IS_WITHHELD}: keep it private"
    return Recording(folder=str(out), verdicts=len(recorded.verdicts), created=created, note=note)


def record(
    name: str, evidence: Path | None = None, jobs: int | None = None, *, show_sealed: bool = False
) -> Recording:
    """Write `verdicts/TASK` below the evidence folder. The task must be committed as it stands."""
    located = _located(name)
    with withholding_errors_of(located, show_sealed=show_sealed):
        task = load(located)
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
        return _recording(task, out, known, created=False)
    verdicts = verify_controls(task, None, jobs, show_sealed)
    sealed = task.definition.is_sealed
    if sealed and not show_sealed:
        verdicts = outcomes_only(verdicts)
    recorded = RecordedVerdicts(task=task.id, folder=place, commit=commit, verdicts=verdicts, sealed=sealed)
    seals.write_sealed(out, {VERDICTS_FILE: records.canonical(recorded)})
    return _recording(task, out, recorded, created=True)


def find(listing: Listing) -> Iterable[Piece]:
    return folders_with(listing, SCHEMA, (VERDICTS_FILE,))


def _observed(task: str, verdicts: dict[str, Verdict], left_out: Iterable[str]) -> dict[str, object]:
    blanks = dict.fromkeys(left_out)
    observations = {name: verdict.observation() | blanks for name, verdict in verdicts.items()}
    return {"task": task, "verdicts": observations}


def _require_same_withheld(
    recorded: RecordedVerdicts, task: Task, verdicts: dict[str, Verdict], left_out: Iterable[str]
) -> None:
    """For a sealed task. A whole record is compared whole, but only a difference of outcome is shown."""
    expected = _observed(recorded.task, outcomes_only(recorded.verdicts), left_out)
    replayed = _observed(task.id, outcomes_only(verdicts), left_out)
    require_same_verdicts(expected, replayed, VERDICTS_FILE, _versions(recorded))
    expected = _observed(recorded.task, recorded.verdicts, left_out)
    if first_difference(expected, _observed(task.id, verdicts, left_out)):
        message = f"{VERDICTS_FILE}: the outcomes agree, but a detail differs, which is withheld as sealed"
        remedy = "Compare the record with what `riido verify --show-sealed --json` gives each control."
        raise ReplayMismatch("replay_differs", message, remedy)


def _versions(recorded: RecordedVerdicts) -> set[str]:
    return {verdict.circumstance.riido for verdict in recorded.verdicts.values()}


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    recorded, repository = read(piece.path), piece.repository()
    if recorded.folder and not files.is_inside(recorded.folder):
        raise ReplayMismatch("evidence_changed", f"{recorded.folder!r} is not in the repository", RESTORE)
    with withholding_errors_of(repository / recorded.folder, show_sealed=False):
        task = load(repository / recorded.folder)
    is_sealed = task.definition.is_sealed
    commit = git.resolve_commit(repository, recorded.commit)
    freezing.require_frozen(repository, commit, _frozen_part(task, recorded.folder))
    if recorded.sealed is not None or recorded.is_withheld:
        require_same({"sealed": recorded.sealed}, {"sealed": is_sealed}, VERDICTS_FILE)
    verdicts = verify_controls(task, go, None)
    if is_sealed and recorded.is_withheld:
        verdicts = outcomes_only(verdicts)
    for name, then in recorded.verdicts.items():
        if name in verdicts and verdicts[name].reason == "wall_limit" and then.reason != "wall_limit":
            raise out_of_time(f"a control of {task.id}" if is_sealed else name)
        if name in verdicts and then.tests is None:
            # It was recorded before verdicts had them.
            verdicts[name] = verdicts[name].model_copy(update={"tests": None})

    notes: list[str] = []
    left_out: tuple[str, ...] = ()
    if go not in (None, task.lock.recipe.toolchain):
        notes.append(f"verified with {go}, not {task.lock.recipe.toolchain}")
        left_out = _OF_THE_TOOLCHAIN
    if is_sealed and recorded.is_withheld:
        notes.append("the task is sealed, so only digests and outcomes were recorded and compared")
    if is_sealed:
        _require_same_withheld(recorded, task, verdicts, left_out)
    else:
        expected = _observed(recorded.task, recorded.verdicts, left_out)
        replayed = _observed(task.id, verdicts, left_out)
        require_same_verdicts(expected, replayed, VERDICTS_FILE, _versions(recorded))
    return notes
