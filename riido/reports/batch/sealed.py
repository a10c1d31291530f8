"""Decide which of a batch's results a page may show whole, and say what it withheld."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

from riido.batch.predictions import BadRow
from riido.batch.results import BatchResult, withheld_result
from riido.core.errors import Refusal
from riido.core.text import first_few
from riido.task.catalog import TaskFolder
from riido.verify.sealed.folders import is_sealed
from riido.verify.withholding import SEALED_MESSAGE, WHAT_IS_WITHHELD, may_quote_sealed_task


class Withholding:
    """Results of riido 0.2.0 and earlier do not say whether their task is sealed, so `tasks` is asked.

    Then later results of that task are. If none tells, the result is withheld: a page can be made again,
    and a leak cannot be undone.
    """

    def __init__(self, tasks: Path | None = None, *, show_sealed: bool = False) -> None:
        self._tasks = TaskFolder(tasks)
        self._show_sealed = show_sealed
        self._is_sealed = cache(self._look_up)
        self._by_batch = 0
        self._by_report = 0
        self._in_doubt: Counter[str] = Counter()

    def _look_up(self, task_id: str) -> bool | None:
        try:
            return is_sealed(self._tasks.locate(task_id))
        except Refusal:
            return None

    def of_result(self, result: BatchResult, by_other_results: Callable[[str], bool | None]) -> BatchResult:
        if result.withheld:
            self._by_batch += 1
            return result
        if self._show_sealed:
            return result
        # A task may have been sealed since its batch ran.
        now = self._is_sealed(result.instance_id)
        if result.sealed is None and now is None:
            now = by_other_results(result.instance_id)
        if result.sealed or now:
            self._by_report += 1
            return withheld_result(result)
        if result.sealed is None and now is None:
            self._in_doubt[result.instance_id] += 1
            return withheld_result(result).model_copy(update={"sealed": None})
        return result

    def of_bad_row(self, row: BadRow) -> BadRow:
        if self._show_sealed or not row.instance_id or not may_quote_sealed_task(row.code):
            return row
        if row.sealed or self._is_sealed(row.instance_id):
            return row.model_copy(update={"message": SEALED_MESSAGE})
        return row

    @property
    def count(self) -> int:
        return self._by_batch + self._by_report + self._in_doubt.total()

    def notices(self) -> list[str]:
        what = f"patches, {WHAT_IS_WITHHELD}"
        found = []
        if self._by_batch:
            found.append(
                f"{self._by_batch:,} verdicts are of sealed tasks, and their batch withheld {what}. "
                "To see those, give both the batch and the report --show-sealed."
            )
        if self._by_report:
            found.append(
                f"{self._by_report:,} verdicts are of sealed tasks, and the report withholds {what}. "
                "To see those, pass --show-sealed."
            )
        if self._in_doubt:
            found.append(
                f"{self._in_doubt.total():,} verdicts do not say whether their tasks are sealed "
                f"({first_few(sorted(self._in_doubt), 5)}), so the report withholds {what}. "
                "Name the folder of tasks with --tasks, or pass --show-sealed."
            )
        return found
