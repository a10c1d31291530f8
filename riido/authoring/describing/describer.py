"""Have one model describe many tasks, side by side and within one budget."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.authoring.describing import rewriting, selection, swapping
from riido.authoring.describing.briefing import Statement
from riido.authoring.describing.report import DescribingSummary, Description, Status
from riido.authoring.describing.selection import Permissions
from riido.authoring.describing.writing import Writing
from riido.core import records
from riido.core.errors import Refusal, RiidoError, explain
from riido.core.progress import Progress, no_progress
from riido.core.system.threads import as_completed, processors
from riido.models import budgets
from riido.models.budgets import ModelBudget
from riido.models.roles import Assignment, RoleOutcome, StopCause
from riido.models.service import ModelService
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, load
from riido.verify.sealed.folders import withholding_errors

# After this many tasks in a row, the service or the model is taken to fail the rest too.
_MOST_FAILURES_IN_A_ROW = 5
_STOPS: dict[StopCause, tuple[Status, str]] = {
    "own_budget": ("failed", "task_budget_spent"),
    "shared_budget": ("remaining", "run_budget_spent"),
    "service": ("unknown", "service_error"),
    "model": ("failed", "no_statement"),
}


class Writer(NamedTuple):
    service: ModelService
    task_budget: ModelBudget
    run_budget: ModelBudget
    tries: int


def _refused(folder: Path, error: RiidoError) -> Description:
    status: Status = "failed" if isinstance(error, Refusal) else "unknown"
    if error.code in (selection.ALREADY_DESCRIBED, selection.FINISHED):
        status = "skipped"
    detail = f"{error.message}. {error.remedy}".strip()
    return Description(folder=str(folder), status=status, reason=error.code, detail=detail)


def _written(writing: Writing, writer: str) -> Description:
    """Put the last statement in the task, unless it has a fault."""
    folder = writing.task.folder
    if writing.error:
        return _refused(folder, writing.error)
    for finding in writing.findings:
        if finding.severity != "warning":
            status: Status = "failed" if finding.severity == "fault" else "unknown"
            return Description(folder=str(folder), status=status, reason=finding.code)
    try:
        rewriting.rewrite(writing.task, writing.prompt_with(writing.statement), writer)
    except RiidoError as error:
        return _refused(folder, error)
    except OSError as error:
        return _refused(folder, explain(error))
    reason = "has_warnings" if writing.findings else "checks_passed"
    return Description(folder=str(folder), status="described", reason=reason, statement=writing.statement)


class _Run:
    def __init__(self, writer: Writer, sealed: set[Path], report: Callable[[Description], None]) -> None:
        self._writer, self._sealed, self._report = writer, sealed, report
        self.results: dict[Path, Description] = {}
        self.stopped: str | None = None
        self._failures_in_a_row = 0

    def _record(self, folder: Path, description: Description) -> None:
        self.results[folder] = description.sealed() if folder in self._sealed else description
        self._report(self.results[folder])

    def _prepare(self, folder: Path) -> Writing | tuple[Path, RiidoError]:
        try:
            with withholding_errors(when=folder in self._sealed):
                return Writing(load(folder), self._writer.tries)
        except RiidoError as error:
            return folder, error
        except OSError as error:
            return folder, explain(error)

    def assignments(self, folders: Sequence[Path], jobs: int) -> Iterator[Assignment[Statement]]:
        """Only a few tasks are read ahead, since each holds its whole source."""
        unstopped = (folder for folder in folders if self.stopped is None)
        for prepared in as_completed(self._prepare, unstopped, min(jobs, processors())):
            if not isinstance(prepared, Writing):
                self._record(prepared[0], _refused(*prepared))
            elif self.stopped is None:
                role = prepared.role(self._writer.task_budget)
                yield Assignment(role, prepared.briefing, partial(self._deliver, prepared))

    def _note_stop(self, outcome: RoleOutcome[Statement]) -> None:
        self._failures_in_a_row = self._failures_in_a_row + 1 if outcome.cause in ("service", "model") else 0
        if outcome.cause == "shared_budget":
            self.stopped = self.stopped or outcome.stopped
        elif self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            self.stopped = (
                self.stopped or f"the model gave no statement for {self._failures_in_a_row} tasks in a row"
            )

    def _deliver(self, writing: Writing, outcome: RoleOutcome[Statement]) -> None:
        folder = writing.task.folder
        self._note_stop(outcome)
        if outcome.cause:
            status, reason = _STOPS[outcome.cause]
            description = Description(
                folder=str(folder), status=status, reason=reason, detail=outcome.stopped
            )
        else:
            description = _written(writing, self._writer.service.name)
        spent = {"findings": writing.findings, "tries": writing.tries, "spending": outcome.spending}
        self._record(folder, description.model_copy(update=spent))


def _sort_out(folders: Sequence[Path], allowed: Permissions) -> tuple[dict[Path, Refusal], set[Path]]:
    """The tasks that are turned down, and those that are sealed."""
    refusals, sealed = {}, set()
    for folder in folders:
        try:
            definition = records.read_toml(folder / DEFINITION_FILE, Definition)
            if definition.is_sealed:
                sealed.add(folder)
            selection.require_allowed(folder, definition, allowed)
        except Refusal as refusal:
            refusals[folder] = refusal
    refusals |= selection.named_in_evidence([folder for folder in folders if folder not in refusals])
    return refusals, sealed


def describe(
    names: Sequence[str],
    writer: Writer,
    allowed: Permissions,
    *,
    jobs: int = 4,
    progress: Progress = no_progress,
    report: Callable[[Description], None] = lambda description: None,
) -> DescribingSummary:
    """Each task is written as its statement comes, so an interrupted run loses none that was finished.

    `report` hears of each task that was taken up. A task that is named alone and turned down is refused.
    """
    folders = selection.folders(names)
    for folder in {folder.resolve().parent: folder for folder in folders}.values():
        swapping.clear_beside(folder)
    refusals, sealed = _sort_out(folders, allowed)
    if len(folders) == 1 and refusals and refusals[folders[0]].code != selection.ALREADY_DESCRIBED:
        raise refusals[folders[0]]
    waiting = [folder for folder in folders if folder not in refusals]
    with progress("describing", len(waiting)) as advance:

        def report_and_advance(description: Description) -> None:
            report(description)
            advance()

        run = _Run(writer, sealed, report_and_advance)
        if waiting:
            # It needs pydantic-ai, which is an optional extra and slow to load.
            from riido.models import runner  # noqa: PLC0415

            runner.perform_all(writer.service, writer.run_budget, run.assignments(waiting, jobs), jobs)
    results = run.results | {folder: _refused(folder, refusal) for folder, refusal in refusals.items()}
    tasks = [
        results.get(folder) or Description(folder=str(folder), status="remaining", reason="not_reached")
        for folder in folders
    ]
    return DescribingSummary(
        writer=writer.service.name,
        tasks=tasks,
        spending=budgets.total(task.spending for task in tasks),
        max_usd=writer.run_budget.usd,
        stopped=run.stopped,
    )
