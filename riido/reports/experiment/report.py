"""What one report covers, and whom it is for."""

from collections.abc import Sequence
from functools import cached_property

from riido.core.errors import Refusal
from riido.experiments.analysis.rows import SlotRow
from riido.experiments.analysis.summary import summarise
from riido.experiments.ledger.runs import RecordedRun
from riido.reports.experiment import limits
from riido.reports.experiment.figures import counted

PRIVATE = "Private report: it shows sealed tasks, and must not be shared."


class Report:
    def __init__(
        self, runs: Sequence[RecordedRun], *, tasks: Sequence[str] = (), show_sealed: bool = False
    ) -> None:
        """With `tasks`, it lists only their attempts. Its figures are always of the whole experiment."""
        self.runs = runs
        self.summary = summarise(runs)
        self.chosen_tasks = frozenset(tasks)
        self.sealed_tasks = frozenset(self.summary.sealed_tasks)
        self.is_private = show_sealed and bool(self.sealed_tasks)
        if strays := self.chosen_tasks - runs[0].plan.children.keys():
            message = f"the experiment {self.summary.id} has no task {min(strays)}"
            raise Refusal("invalid_setting", message, "The report without --task lists them.")

    @cached_property
    def rows(self) -> list[SlotRow]:
        """The slots that it lists."""
        return [row for row in self.summary.slots if not self.chosen_tasks or row.task in self.chosen_tasks]

    @cached_property
    def opened_rows(self) -> list[SlotRow]:
        """The attempts that it gives an account of."""
        return [row for row in self.rows if row.outcome != "not_run"][: limits.ATTEMPTS.most]

    def hides(self, task: str) -> bool:
        return task in self.sealed_tasks and not self.is_private

    def notes_on_scope(self) -> list[str]:
        notes = []
        if self.chosen_tasks:
            tasks = counted(len(self.runs[0].plan.children), "task")
            notes.append(f"It lists {len(self.chosen_tasks):,} of {tasks}. The figures are of them all.")
        if sum(row.outcome != "not_run" for row in self.rows) > len(self.opened_rows):
            notes.append(
                f"Only the first {limits.ATTEMPTS.shown} open. For another, pass --task and its task."
            )
        return notes
