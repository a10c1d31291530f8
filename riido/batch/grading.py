"""Run a file of predictions to its end, from wherever an earlier run stopped."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.batch.predictions import BadRow, PredictionRow
from riido.batch.results import KeptResult, ResultsFile
from riido.batch.workers.candidates import (
    BadPatch,
    BatchCandidate,
    EncodedVerdict,
    Executor,
    Settings,
    encode,
)
from riido.core import records
from riido.core.digests import key
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.shipped import code_digest
from riido.golang.toolchain import pins, releases
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, read_lock
from riido.verify.verdict import Cause


class _IdenticalRows(NamedTuple):
    """Rows that one verdict answers."""

    # Stands for the task's lock, the toolchain, the verifier and the patch.
    content: str
    # Their places among the rows. A line cannot tell rows apart, since an array may be all on one.
    numbers: list[int]


def task_ids(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise Refusal("bad_path", f"{folder} is not a folder", "Name the folder that holds the tasks.")
    return [name for name in os.listdir(folder) if os.path.exists(f"{folder}/{name}/{DEFINITION_FILE}")]


def _task_key(folder: Path, settings: Settings) -> str:
    """Stands for all that decides a verdict but the patch."""
    if not (folder / DEFINITION_FILE).exists():
        raise Refusal("unknown_task", f"there is no task at {folder}")
    lock = read_lock(folder)
    release = releases.release_name(settings.go or lock.recipe.toolchain)
    toolchain = pins.pin_for(release) or releases.find(release, settings.go_root).identity
    return key(records.digest(lock), records.compact(toolchain), code_digest())


def _place_in_order(folder: Path) -> tuple[str, str]:
    """Tasks of one repository share most of what is built, and those with close numbers share the most."""
    source = records.read_toml(folder / DEFINITION_FILE, Definition).source
    repository = source.git or source.module or os.path.normpath(folder / (source.path or ""))
    return repository, re.sub(r"\d+", lambda number: number[0].zfill(12), folder.name)


def _cause(error: RiidoError) -> Cause | None:
    if isinstance(error, BadPatch):
        return "candidate"
    return "environment" if isinstance(error, Unavailable) else None


class Batch:
    """Invariants: each row ends with one verdict or one complaint. An unknown is never reused.

    A verdict whose tests were to stop at their first failure answers only a batch that asks for the same.
    """

    def __init__(
        self,
        rows: Sequence[PredictionRow],
        tasks: Path,
        results: ResultsFile,
        settings: Settings,
    ) -> None:
        self._rows = rows
        self._tasks = tasks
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
            folder = self._tasks / name
            try:
                task_key = _task_key(folder, self._settings)
                readable.append((_place_in_order(folder), task_key, numbers))
            except RiidoError as error:
                for number in numbers:
                    self._complain(number, error)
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
        self.bad.append(
            BadRow(
                line=row.line,
                code=error.code,
                message=error.message,
                instance_id=row.instance_id,
                model_name_or_path=row.model,
                cause=_cause(error),
            )
        )

    def _record(self, number: int, content: str, verdict: EncodedVerdict, *, reused: bool) -> None:
        row = self._rows[number]
        self.done[number] = self._results.append(row, content, verdict, reused=reused)
        if not reused:
            self.verified += 1

    def _put_in_order(self) -> None:
        """Make the file hold the rows' verdicts alone, in the order of the rows."""
        numbers = sorted(self.done)
        kept = [self.done[number] for number in numbers]
        rewritten = self._results.rewrite(kept, [self._rows[number].line for number in numbers])
        self.done = dict(zip(numbers, rewritten, strict=True))

    def resume(self, note: Callable[[str], object]) -> None:
        """Keep each earlier verdict that still answers a row."""
        # The numbers of rows, last first, by content, task and model.
        unanswered: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
        for group in self._groups:
            for number in reversed(group.numbers):
                row = self._rows[number]
                unanswered[group.content, row.instance_id, row.model].append(number)
        superseded = []
        for kept in self._results.existing():
            numbers = unanswered.get((kept.content, kept.instance_id, kept.model))
            is_too_short = kept.fail_fast and not self._settings.fail_fast
            if numbers and kept.status != "verifier_unknown" and not is_too_short:
                self.done[numbers.pop()] = kept
            else:
                superseded.append(kept)
        if superseded:
            path = self._results.set_aside(superseded)
            note(f"moved {len(superseded)} earlier verdicts, unknown, partial or of other content, to {path}")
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
            candidates.append(BatchCandidate(index, self._tasks / row.instance_id, row.patch))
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
