"""What became of each commit or row, kept beside the tasks so that the work can be resumed."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

from riido.core import files, journal, limits, records
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.progress import Advance
from riido.core.records import Record
from riido.core.text import excerpt
from riido.core.threads import as_completed
from riido.task.lock import LOCK_FILE

T = TypeVar("T")
JOURNAL_FILE = "outcomes.jsonl"
# These concern one item. Any other fault of the machine would meet them all, and ends the run.
_PASSING_FAULTS = ("module_unavailable", "source_unavailable", "tool_killed")
# These took a build to learn. Any other reason is quickly found again, unless the input was mended since.
_SETTLED = ("reference_fails", "source_passes", "contract_unstable", "required_test_missing", "needs_cgo")


class Outcome(Record):
    schema: Literal["riido.authoring-outcome/1"] = "riido.authoring-outcome/1"
    # The commit, the row's id or the exercise.
    item: str
    # An unknown item is tried again when the work is resumed.
    status: Literal["kept", "dropped", "unknown"]
    reason: str
    # The task that it became, or that already stands for the same request.
    task: str | None = None
    detail: str = ""
    partition: str


class Summary(Record):
    kept: int
    dropped: int
    unknown: int
    # Items that this run did not reach.
    remaining: int
    reasons: dict[str, int]
    outcomes: list[Outcome]


class Journal:
    def __init__(self, folder: Path, writer: journal.JournalWriter, partition: str) -> None:
        self.folder, self.partition = folder, partition
        self._writer, self._lock = writer, threading.Lock()
        read, torn = [], None
        for line in journal.read(writer.path, limits.RECORD):
            if line.is_torn:
                torn = line
            elif line.data.strip():
                read.append(records.decode(line.data, Outcome, f"{writer.path}, line {line.number}"))
        self.outcomes = {outcome.item: outcome for outcome in read}
        self._kept = 0
        if other := next((outcome.partition for outcome in read if outcome.partition != partition), None):
            message = f"{folder} holds {other} tasks, so it cannot take {partition} tasks"
            raise Refusal("partition_mixed", message, "Name another folder with --out.")
        if torn:
            writer.drop(torn)

    def kept_as(self, item: str) -> str | None:
        outcome = self.outcomes.get(item)
        is_there = outcome and outcome.status == "kept" and (self.folder / str(outcome.task)).exists()
        return outcome.task if outcome and is_there else None

    def is_settled(self, item: str) -> bool:
        outcome = self.outcomes.get(item)
        return outcome is not None and (outcome.reason in _SETTLED or bool(self.kept_as(item)))

    def _add(self, outcome: Outcome) -> Outcome:
        with self._lock:
            if self.outcomes.get(outcome.item) != outcome:
                self._writer.append(records.compact(outcome), durable=False)
            self.outcomes[outcome.item] = outcome
            self._kept += outcome.status == "kept"
        return outcome

    def drop(self, item: str, error: RiidoError, task: str | None = None) -> Outcome:
        # Nothing of a sealed task may be read, and a failure's text would quote it.
        detail = excerpt(error.message, 600) if self.partition == "development" else ""
        status: Literal["dropped", "unknown"] = "dropped" if isinstance(error, Refusal) else "unknown"
        return self._add(
            Outcome(
                item=item,
                status=status,
                reason=error.code,
                task=task,
                detail=detail,
                partition=self.partition,
            )
        )

    def attempt(self, item: str, task: str, make: Callable[[Path], object]) -> Outcome:
        """Have `make` fill the task's folder, unless an earlier run settled the item."""
        if self.is_settled(item):
            return self.outcomes[item]
        try:
            # A task appears whole, so one that a kill left out of the journal is good.
            if not (self.folder / task / LOCK_FILE).exists():
                make(self.folder / task)
        except RiidoError as error:
            if isinstance(error, Unavailable) and error.code not in _PASSING_FAULTS:
                raise
            return self.drop(item, error)
        return self._add(
            Outcome(item=item, status="kept", reason="kept", task=task, partition=self.partition)
        )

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
        pending, done = iter(items), True
        while done:
            done = False
            # An item gives at most one task, so a round of this size cannot pass the limit.
            for _ in as_completed(work, islice(pending, most - self._kept if most else None), jobs):
                done = True
                advance()

    def summary(self, items: Iterable[str]) -> Summary:
        found = [self.outcomes.get(item) for item in items]
        outcomes = [outcome for outcome in found if outcome]
        statuses = Counter(outcome.status for outcome in outcomes)
        return Summary(
            kept=statuses["kept"],
            dropped=statuses["dropped"],
            unknown=statuses["unknown"],
            remaining=len(found) - len(outcomes),
            reasons=dict(Counter(each.reason for each in outcomes if each.status != "kept").most_common()),
            outcomes=outcomes,
        )


@contextmanager
def opened(folder: Path, partition: str) -> Iterator[Journal]:
    busy = Refusal("output_busy", f"another run is writing to {folder}", "Wait for it to end.")
    with closing(journal.JournalWriter(files.make_folder(folder) / JOURNAL_FILE, busy=busy)) as writer:
        outcomes = Journal(folder, writer, partition)
        files.remove_drafts(folder)
        yield outcomes
