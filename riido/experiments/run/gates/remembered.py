"""Pass the gates of many tasks side by side, and remember each that passed.

The notes are in the repository's Git folder: they outlast a trim of the cache, and serve each plan there.
A note is named by all that its gates depend on, so a change to any of it has them run again.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from riido.batch.local import overlapping
from riido.core import files, records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.core.records.circumstance import host_platform
from riido.core.system.threads import processors
from riido.experiments.ledger import claims
from riido.experiments.plan.manifest import ChildPlan
from riido.experiments.run.display import Display
from riido.sandbox import turns
from riido.verify.verdict import Status

# The verdict on each of a task's controls.
Controls = dict[str, Status]
_MOST_FAILURES_SHOWN = 50


class GateNotes:
    def __init__(self, repository: Path) -> None:
        self._folder = claims.gates_folder(repository)

    def _path(self, child: ChildPlan) -> Path:
        # The lock's digest covers the source, the contract, the controls and the dependencies.
        return self._folder / key(child.digests["lock"], child.riido, child.go_identity, host_platform())

    def recall(self, child: ChildPlan) -> Controls | None:
        with suppress(Refusal, FileNotFoundError):
            return records.read(self._path(child), Controls)
        return None

    def remember(self, child: ChildPlan, controls: Controls) -> None:
        files.write_atomic(self._path(child), records.compact(controls), replace=True, durable=False)


def _raise_first(failures: Mapping[str, Refusal], display: Display) -> None:
    """All are named, so that a large set is mended in one go."""
    first, *others = failures.values()
    for failure in others[:_MOST_FAILURES_SHOWN]:
        display.say(f"gate: {failure}")
    if not others:
        raise first
    raise Refusal(first.code, f"{first.message}; {len(failures)} tasks failed their gates", first.remedy)


def pass_all(
    children: Sequence[ChildPlan], check: Callable[[ChildPlan], Controls], notes: GateNotes, display: Display
) -> dict[str, Controls]:
    """Returns the controls by task. A fault of the machine ends it at once."""
    recalled = {child.task: notes.recall(child) for child in children}
    passed = {task: controls for task, controls in recalled.items() if controls}
    due = [child for child in children if child.task not in passed]
    display.say(f"gate: controls and self-checks (tasks to try: {len(due)}, passed before: {len(passed)})")
    failures = {}

    def check_one(child: ChildPlan) -> None:
        try:
            passed[child.task] = check(child)
            notes.remember(child, passed[child.task])
        except Refusal as refusal:
            failures[child.task] = refusal.with_traceback(None)

    with display.progress("gates", len(due)) as advance:
        for _ in overlapping(check_one, due, processors(), turns.places()):
            advance()
    if failures:
        _raise_first(dict(sorted(failures.items())), display)
    return passed
