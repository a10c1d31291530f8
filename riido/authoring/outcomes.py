"""What became of each commit or row, kept beside the tasks so that the work can be resumed."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import Field

from riido.authoring import set_aside
from riido.authoring.making import TaskSettings
from riido.authoring.set_aside import SetAsideCounts
from riido.core import files, journal, limits, records
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.progress import Advance, Progress
from riido.core.records import Record, is_absent
from riido.core.system.threads import as_completed
from riido.core.text import excerpt
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, read_lock
from riido.task.lock import LOCK_FILE

T = TypeVar("T")
OUTCOMES_FILE = "outcomes.jsonl"
TIME_LIMIT = "time_limit"
# These concern one item. Any other fault of the machine would meet them all, and ends the run.
_FAULTS_OF_ONE_ITEM = (
    "module_unavailable",
    "source_unavailable",
    "tool_killed",
    "no_c_compiler",
    "c_library_missing",
    "program_missing",
    TIME_LIMIT,
)
# These took a build to learn. Any other reason is quickly found again, unless the input was mended since.
_SETTLED = (
    "reference_fails",
    "source_passes",
    "contract_not_run",
    "contract_unstable",
    "required_test_missing",
    "needs_older_go",
)
_MOST_DETAIL = 2000


class MinedPrompt(Record):
    """A kept task's prompt as mining wrote it."""

    source: str
    is_draft: bool
    # What kept it from being a finished prompt, or what it lacks.
    note: str | None = Field(default=None, exclude_if=is_absent)


class Place(NamedTuple):
    """Where a mined commit stands in the history. These are keys of its outcome."""

    pull_request: int | None = None
    part_of: str | None = None
    base: str | None = None


class ItemOutcome(Record):
    schema: Literal["riido.authoring-outcome/1"] = "riido.authoring-outcome/1"
    # The commit, the row's id or the exercise.
    item: str
    # An unknown item is tried again when the work is resumed; after `time_limit`, only with a higher one.
    status: Literal["kept", "dropped", "unknown"]
    reason: str
    # The task that it became, or that already stands for the same request.
    task: str | None = None
    detail: str = ""
    partition: str
    # For a kept item: the Go release that its task is locked with, and the tests that the lock leaves out.
    go: str | None = Field(default=None, exclude_if=is_absent)
    set_aside: SetAsideCounts | None = Field(default=None, exclude_if=is_absent)
    # For one that a build or a test dropped: the releases that were at hand.
    releases: list[str] | None = Field(default=None, exclude_if=is_absent)
    # For one that was stopped: the limit that it passed.
    time_limit_seconds: float | None = Field(default=None, exclude_if=is_absent)
    as_published: Literal[True] | None = Field(default=None, exclude_if=is_absent)
    # For a commit that merges or ends a pull request: its number. For one within: that commit.
    pull_request: int | None = Field(default=None, exclude_if=is_absent)
    part_of: str | None = Field(default=None, exclude_if=is_absent)
    # Where the change starts, if not at the commit's first parent.
    base: str | None = Field(default=None, exclude_if=is_absent)
    prompt: MinedPrompt | None = Field(default=None, exclude_if=is_absent)


class OutcomeSummary(Record):
    kept: int
    dropped: int
    unknown: int
    # Items that this run did not reach.
    remaining: int
    reasons: dict[str, int]
    outcomes: list[ItemOutcome]
    # Of all the kept tasks together.
    set_aside: SetAsideCounts | None = Field(default=None, exclude_if=is_absent)
    # Keys of the rows that riido does not know, and did not read.
    unknown_keys: list[str] | None = Field(default=None, exclude_if=is_absent)


def _require_same_kind(folder: Path, outcome: ItemOutcome, settings: TaskSettings) -> None:
    remedy = "Name another folder with --out."
    if outcome.partition != settings.partition:
        message = f"{folder} holds {outcome.partition} tasks, so it cannot take {settings.partition} tasks"
        raise Refusal("partition_mixed", message, remedy)
    is_there = outcome.task is not None and (folder / outcome.task).exists()
    if is_there and bool(outcome.as_published) != settings.as_published:
        made = "with" if outcome.as_published else "without"
        raise Refusal("import_mixed", f"{folder} holds tasks that were made {made} --as-published", remedy)


def _resume(folder: Path, writer: journal.JournalWriter, settings: TaskSettings) -> dict[str, ItemOutcome]:
    """Read the latest outcome of each item, and cut off a line that a kill left unfinished."""
    stored = []
    torn = None
    for line in journal.read(writer.path, limits.RECORD):
        if line.is_torn:
            torn = line
        elif line.data.strip():
            stored.append(records.decode(line.data, ItemOutcome, f"{writer.path}, line {line.number}"))
    for outcome in stored:
        _require_same_kind(folder, outcome, settings)
    if torn:
        writer.drop(torn)
    return {outcome.item: outcome for outcome in stored}


class OutcomeLog:
    """The outcomes of one folder of tasks. Several threads may add to it."""

    def __init__(
        self, folder: Path, writer: journal.JournalWriter, settings: TaskSettings, time_limit_seconds: float
    ) -> None:
        self._folder = folder
        self._writer = writer
        self._partition = settings.partition
        self._as_published: Literal[True] | None = settings.as_published or None
        self._releases = settings.releases()
        self._time_limit_seconds = time_limit_seconds
        self._lock = threading.Lock()
        self._outcomes = _resume(folder, writer, settings)
        self._newly_kept = 0
        # For mining to fill in, before it records anything.
        self.places: Mapping[str, Place] = {}

    def _place(self, item: str) -> Place:
        return self.places.get(item, Place())

    def prompt_of(self, item: str) -> MinedPrompt | None:
        return self._outcomes[item].prompt

    def kept_as(self, item: str) -> str | None:
        """The task that the item became, if its folder is still there."""
        outcome = self._outcomes.get(item)
        if outcome is None or outcome.status != "kept" or outcome.task is None:
            return None
        return outcome.task if (self._folder / outcome.task).exists() else None

    def is_settled(self, item: str) -> bool:
        """An item is tried again if another Go is at hand now, or if it ran out of time and now has more.

        So is one from a riido that recorded no releases, as it built less and gave some untrue reasons.
        """
        outcome = self._outcomes.get(item)
        if outcome is None or outcome.as_published != self._as_published:
            return False
        if outcome.time_limit_seconds is not None:
            return self._time_limit_seconds <= outcome.time_limit_seconds
        if outcome.reason in _SETTLED:
            is_same_change = outcome.base == self._place(item).base
            return is_same_change and set(self._releases) <= set(outcome.releases or ())
        return bool(self.kept_as(item))

    def forget(self, item: str, reasons: Container[str]) -> None:
        """Count an item as not yet reached, if it was dropped for one of these reasons."""
        if item in self._outcomes and self._outcomes[item].reason in reasons:
            del self._outcomes[item]

    def _add(self, outcome: ItemOutcome) -> ItemOutcome:
        with self._lock:
            if self._outcomes.get(outcome.item) != outcome:
                self._writer.append(records.compact(outcome), durable=False)
            self._outcomes[outcome.item] = outcome
            if outcome.status == "kept":
                self._newly_kept += 1
        return outcome

    def _detail(self, text: str) -> str:
        """Nothing of a sealed task may be read, and a failure's text would quote it."""
        return excerpt(text, _MOST_DETAIL) if self._partition == "development" else ""

    def _prompt(self, task: str) -> MinedPrompt | None:
        definition = records.read_toml(self._folder / task / DEFINITION_FILE, Definition)
        if source := definition.origin.get("prompt_source"):
            note = self._detail(definition.origin.get("prompt_note", ""))
            return MinedPrompt(source=source, is_draft=definition.prompt_is_draft, note=note or None)
        return None

    def _kept(self, item: str, task: str) -> ItemOutcome:
        lock = read_lock(self._folder / task)
        left_out = [test for test in set_aside.tests_of(lock) if not test.skips_itself]
        return ItemOutcome(
            item=item,
            status="kept",
            reason="kept",
            task=task,
            detail=self._detail("\n".join(map(set_aside.line_for, left_out))),
            partition=self._partition,
            go=lock.recipe.toolchain,
            set_aside=set_aside.counts_of(lock),
            as_published=self._as_published,
            prompt=self._prompt(task),
            **self._place(item)._asdict(),
        )

    def drop(self, item: str, error: RiidoError, task: str | None = None) -> ItemOutcome:
        outcome = ItemOutcome(
            item=item,
            status="dropped" if isinstance(error, Refusal) else "unknown",
            reason=error.code,
            task=task,
            detail=self._detail(error.message),
            partition=self._partition,
            releases=list(self._releases) if error.code in _SETTLED else None,
            time_limit_seconds=self._time_limit_seconds if error.code == TIME_LIMIT else None,
            as_published=self._as_published,
            **self._place(item)._asdict(),
        )
        return self._add(outcome)

    def attempt(self, item: str, task: str, make: Callable[[Path], object]) -> ItemOutcome:
        """Have `make` fill the task's folder, unless an earlier run settled the item."""
        if self.is_settled(item):
            return self._outcomes[item]
        try:
            # A task appears whole, so one that a kill left out of the log is good.
            if not (self._folder / task / LOCK_FILE).exists():
                make(self._folder / task)
        except RiidoError as error:
            if isinstance(error, Unavailable) and error.code not in _FAULTS_OF_ONE_ITEM:
                raise
            return self.drop(item, error)
        return self._add(self._kept(item, task))

    @contextmanager
    def showing(self, progress: Progress, label: str, items: int, most: int | None) -> Iterator[Advance]:
        """Yield what to call after each item. With a limit, the steps are the tasks that are kept."""
        is_limited = most is not None and most < items
        shown = 0
        with progress(label, min(most or items, items)) as advance:

            def advance_by_kept() -> None:
                nonlocal shown
                with self._lock:
                    steps, shown = self._newly_kept - shown, self._newly_kept
                for _ in range(steps):
                    advance()

            yield advance_by_kept if is_limited else advance

    def work_through(
        self,
        items: Iterable[T],
        work: Callable[[T], object],
        advance: Advance,
        *,
        jobs: int,
        most: int | None,
    ) -> None:
        """Do `jobs` items at a time, until this run has kept `most` tasks. Items are taken only as needed."""
        pending = iter(items)
        while True:
            # An item gives at most one task, so a round of this size cannot pass the limit.
            size = most - self._newly_kept if most else None
            finished = 0
            for _ in as_completed(work, islice(pending, size), jobs):
                finished += 1
                advance()
            if finished == 0:
                return

    def _with_counts(self, item: str) -> ItemOutcome:
        """An earlier riido stored no counts, but the task's lock has them."""
        outcome = self._outcomes[item]
        if outcome.set_aside is None and (task := self.kept_as(item)):
            with suppress(Refusal):
                return self._kept(item, task)
        return outcome

    def summary(self, items: Iterable[str]) -> OutcomeSummary:
        items = list(items)
        reached = [self._with_counts(item) for item in items if item in self._outcomes]
        statuses = Counter(outcome.status for outcome in reached)
        reasons = Counter(outcome.reason for outcome in reached if outcome.status != "kept")
        return OutcomeSummary(
            kept=statuses["kept"],
            dropped=statuses["dropped"],
            unknown=statuses["unknown"],
            remaining=len(items) - len(reached),
            reasons=dict(reasons.most_common()),
            outcomes=reached,
            set_aside=set_aside.total(outcome.set_aside for outcome in reached if outcome.set_aside),
        )


@contextmanager
def opened(
    folder: Path, settings: TaskSettings, time_limit_seconds: float = math.inf
) -> Iterator[OutcomeLog]:
    busy = Refusal("output_busy", f"another run is writing to {folder}", "Wait for it to end.")
    with closing(journal.JournalWriter(files.make_folder(folder) / OUTCOMES_FILE, busy=busy)) as writer:
        log = OutcomeLog(folder, writer, settings, time_limit_seconds)
        files.remove_drafts(folder)
        yield log
