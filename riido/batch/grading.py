"""Run a file of predictions to its end, from wherever an earlier run stopped."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

from riido.batch.predictions import BadRow, PredictionRow
from riido.batch.results import KeptResult, ResultsFile
from riido.batch.shelves import Shelf, ShelvedTask
from riido.batch.workers.candidates import BatchCandidate, EncodedVerdict, Executor, Settings, encode
from riido.core.digests import key
from riido.core.errors import RiidoError, Unavailable
from riido.verify.service import BadPatch
from riido.verify.verdict import Cause
from riido.verify.withholding import withheld_error


class _IdenticalRows(NamedTuple):
    """Rows that one verdict answers."""

    # Stands for the task's lock, the toolchain, the verifier and the patch.
    content: str
    # Their places among the rows. A line cannot tell rows apart, since an array may be all on one.
    numbers: list[int]


def _cause(error: RiidoError) -> Cause | None:
    if isinstance(error, BadPatch):
        return "candidate"
    return "environment" if isinstance(error, Unavailable) else None


class Batch:
    """Invariants: each row ends with one verdict or one complaint. An unknown is never reused.

    A verdict whose tests were to stop at their first failure answers only a batch that asks for the same.
    Unless the batch is to show sealed tasks, its files end with no whole result of one.
    """

    def __init__(
        self,
        rows: Sequence[PredictionRow],
        shelf: Shelf,
        results: ResultsFile,
        settings: Settings,
    ) -> None:
        self._rows = rows
        self._shelf = shelf
        self._tasks: dict[str, ShelvedTask] = {}
        self._results = results
        self._settings = settings
        self.bad: list[BadRow] = []
        # By the row's number.
        self.done: dict[int, KeptResult] = {}
        # How many verdicts this run has reached, without their copies.
        self.verified = 0
        self._groups = self._group_rows()

    def _group_rows(self) -> list[_IdenticalRows]:
        """Groups come by repository and task. A row whose task does not open gets its complaint instead."""
        by_task: dict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(self._rows):
            by_task[row.instance_id].append(number)
        readable = []
        for name, numbers in by_task.items():
            task = self._shelf.find(name)
            if isinstance(task, RiidoError):
                for number in numbers:
                    self._complain(number, task)
            else:
                self._tasks[name] = task
                readable.append((task.order, task.key, numbers))
        by_content: dict[str, list[int]] = defaultdict(list)
        for _, task_key, numbers in sorted(readable):
            for number in numbers:
                content = "blake3:" + key(task_key, self._rows[number].patch)
                by_content[content].append(number)
        return [_IdenticalRows(content, numbers) for content, numbers in by_content.items()]

    def _waiting(self, group: _IdenticalRows) -> list[int]:
        return [number for number in group.numbers if number not in self.done]

    @property
    def remaining(self) -> int:
        return sum(len(self._waiting(group)) for group in self._groups)

    def _complain(self, number: int, error: RiidoError) -> None:
        row = self._rows[number]
        sealed = bool(self._shelf.is_sealed(row.instance_id))
        if sealed and not self._settings.show_sealed:
            error = withheld_error(error)
        self.bad.append(
            BadRow(
                line=row.line,
                code=error.code,
                message=error.message,
                instance_id=row.instance_id,
                model_name_or_path=row.model,
                cause=_cause(error),
                sealed=sealed,
            )
        )

    def _record(self, number: int, content: str, verdict: EncodedVerdict, *, reused: bool) -> None:
        row = self._rows[number]
        sealed = self._shelf.is_sealed(row.instance_id)
        self.done[number] = self._results.append(row, content, verdict, reused=reused, sealed=sealed)
        if not reused:
            self.verified += 1

    def _put_in_order(self) -> None:
        """Make the file hold the rows' verdicts alone, in the order of the rows."""
        numbers = sorted(self.done)
        kept = [self.done[number] for number in numbers]
        rewritten = self._results.rewrite(kept, [self._rows[number].line for number in numbers])
        self.done = dict(zip(numbers, rewritten, strict=True))

    def _must_withhold(self, kept: KeptResult) -> bool:
        """An earlier run may have shown a sealed task, by its option or because its riido was older."""
        if self._settings.show_sealed or kept.is_withheld:
            return False
        return bool(kept.sealed or self._shelf.is_sealed(kept.instance_id))

    def _says_enough(self, kept: KeptResult) -> bool:
        if kept.fail_fast and not self._settings.fail_fast:
            return False
        is_wanted_whole = self._settings.show_sealed and self._tasks[kept.instance_id].can_show
        return not (kept.is_withheld and is_wanted_whole)

    def resume(self, note: Callable[[str], object]) -> None:
        """Keep each earlier verdict that still answers a row."""
        # The numbers of rows, last first, by content, task and model.
        unanswered: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
        for group in self._groups:
            for number in reversed(group.numbers):
                row = self._rows[number]
                unanswered[group.content, row.instance_id, row.model].append(number)
        superseded = []
        withheld = 0
        for found in self._results.existing():
            kept = found
            if self._must_withhold(found):
                kept = self._results.withhold(found)
                withheld += 1
            numbers = unanswered.get((kept.content, kept.instance_id, kept.model))
            if numbers and kept.status != "verifier_unknown" and self._says_enough(kept):
                self.done[numbers.pop()] = kept
            else:
                superseded.append(kept)
        if superseded:
            path = self._results.set_aside(superseded)
            note(f"moved {len(superseded)} earlier verdicts, unknown, partial or of other content, to {path}")
        if withheld:
            note(f"{withheld} earlier verdicts of sealed tasks were whole, and now hold only their outcomes")
        if superseded or withheld:
            self._put_in_order()

    def _copy_verdict(self, group: _IdenticalRows, answered: int) -> Iterator[None]:
        """Give the verdict of one row to the waiting rows of its group, and yield once for each."""
        waiting = self._waiting(group)
        if not waiting:
            return
        verdict = encode(self._results.read(self.done[answered]))
        for number in waiting:
            self._record(number, group.content, verdict, reused=True)
            yield

    def _verify(
        self, groups: Sequence[_IdenticalRows], execute: Executor
    ) -> Generator[None, None, list[_IdenticalRows]]:
        """Verify each group's first row, and yield once for each row that this settles.

        Return the rest, one to a group: those whose first row's verdict was unknown.
        """
        if not groups:
            return []
        candidates = []
        for index, group in enumerate(groups):
            row = self._rows[group.numbers[0]]
            candidates.append(BatchCandidate(index, self._tasks[row.instance_id].path, row.patch))
        unsettled = []
        for index, outcome in execute(candidates):
            content, numbers = groups[index]
            for number in numbers:
                is_copy = number != numbers[0]
                if isinstance(outcome, RiidoError):
                    self._complain(number, outcome)
                    yield
                elif is_copy and outcome.status == "verifier_unknown":
                    unsettled.append(_IdenticalRows(content, [number]))
                else:
                    self._record(number, content, outcome, reused=is_copy)
                    yield
        return unsettled

    def run(self, execute: Executor) -> Iterator[None]:
        """Yield once for each remaining row. At the end the file is in the order of the rows."""
        fresh = []
        for group in self._groups:
            answered = [number for number in group.numbers if number in self.done]
            if answered:
                yield from self._copy_verdict(group, answered[0])
            else:
                fresh.append(group)
        unsettled = yield from self._verify(fresh, execute)
        yield from self._verify(unsettled, execute)
        self._put_in_order()
