"""Make a task of each of many items, each within a time limit, and say what a slow one is doing."""

import time
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits, outcomes, worker
from riido.authoring.making import TaskSettings
from riido.authoring.outcomes import OutcomeSummary
from riido.core import files
from riido.core.errors import Refusal, Unavailable
from riido.core.progress import Note, Progress, ignore_note, ignore_step, no_progress
from riido.task.lock import LOCK_FILE

# An item is slow from here on. Each new stage then gets a line, and a long one is repeated.
_SLOW_SECONDS, _REPEAT_SECONDS = 5, 30


class ImportItem(NamedTuple):
    # Also the id of its task.
    name: str
    # What fills the task's folder in another process, or why the item cannot be read.
    make: Callable[[Path], object] | Refusal


class ImportRun(NamedTuple):
    """What a person can choose for one run, with no effect on the tasks."""

    most: int | None = None
    jobs: int = 1
    time_limit_seconds: float = limits.SECONDS_FOR_ITEM
    progress: Progress = no_progress
    note: Note = ignore_note


class _Watch:
    """Follows the work on one item."""

    def __init__(self, name: str, run: ImportRun) -> None:
        self._name = name
        self._run = run
        self._started = time.monotonic()
        self._shown_stage = ""
        self._shown_at = 0.0

    def __call__(self, stage: str) -> None:
        seconds = time.monotonic() - self._started
        limit = self._run.time_limit_seconds
        if seconds > limit:
            message = f"it was stopped at the time limit of {limit:g} s, while {stage}"
            raise Unavailable(
                outcomes.TIME_LIMIT, message, "Run the import again with a higher --time-limit."
            )
        is_due = stage != self._shown_stage or seconds - self._shown_at >= _REPEAT_SECONDS
        if seconds >= _SLOW_SECONDS and is_due:
            self._shown_stage, self._shown_at = stage, seconds
            self._run.note(f"{self._name}: {stage} ({seconds:.0f} s so far)")

    def end(self, reason: str) -> None:
        if self._shown_stage:
            self._run.note(f"{self._name}: {reason} after {time.monotonic() - self._started:.0f} s")


def _make_apart(make: Callable[[Path], object], watch: _Watch, folder: Path) -> None:
    try:
        worker.run(partial(make, folder), watch)
    except Unavailable:
        # A task appears whole, so one that appeared just as its time ran out is good.
        if not (folder / LOCK_FILE).exists():
            raise


def import_each(
    items: Iterable[ImportItem],
    names: Collection[str],
    usable: int,
    out: Path,
    settings: TaskSettings,
    run: ImportRun,
) -> OutcomeSummary:
    """Make each item a task in `out`, or record why not.

    `names` are those of all the items. `usable` of them are no refusal, and only those take time.
    """
    with (
        outcomes.opened(out, settings, run.time_limit_seconds) as log,
        log.showing(run.progress, "importing", usable, run.most) as advance,
    ):

        def attempt(item: ImportItem) -> None:
            if isinstance(item.make, Refusal):
                log.drop(item.name, item.make)
                return
            watch = _Watch(item.name, run)
            watch.end(log.attempt(item.name, item.name, partial(_make_apart, item.make, watch)).reason)
            advance()

        log.work_through(items, attempt, ignore_step, jobs=run.jobs, most=run.most)
        # A worker that was killed could not clear its own away.
        files.remove_drafts(out)
        return log.summary(names)
