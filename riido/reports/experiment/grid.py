"""The grid of tasks against profiles."""

from collections.abc import Sequence
from typing import NamedTuple

from riido.experiments.analysis.acceptance import Acceptance, bounds_by_request
from riido.experiments.analysis.rows import SlotOutcome, SlotRow
from riido.reports.experiment import headlines
from riido.reports.experiment.report import Report

SIGNS: dict[SlotOutcome, str] = {"accepted": "✓", "rejected": "✗", "unknown": "?", "not_run": "·"}


class TaskRow(NamedTuple):
    task: str
    # Such as `sealed`.
    tags: list[str]
    # The slots of each profile, in the order of the columns.
    cells: list[list[SlotRow]]
    differs: bool
    unsolved: bool


class Grid(NamedTuple):
    profiles: list[Acceptance]
    rows: list[TaskRow]
    # What `differs` means here.
    note: str


def _differ(cells: Sequence[Sequence[SlotRow]]) -> bool:
    """Whether one profile is ahead of another, however the unknowns turn out."""
    shares = [share for cell in cells for share in bounds_by_request(cell).values()]
    return len(shares) > 1 and max(share.least for share in shares) > min(share.most for share in shares)


def _unsolved(cells: Sequence[Sequence[SlotRow]]) -> bool:
    outcomes = {row.outcome for cell in cells for row in cell}
    return "accepted" not in outcomes and "rejected" in outcomes


def _tags(report: Report, task: str) -> list[str]:
    tags = ["sealed"] if task in report.sealed_tasks else []
    if kind := report.runs[0].plan.children[task].prompt_kind:
        tags.append("draft prompt" if kind == "draft" else "model-written prompt")
    return tags


def of(report: Report) -> Grid:
    profiles = headlines.ranked(report.summary)
    columns = {profile.profile: column for column, profile in enumerate(profiles)}
    cells_by_task: dict[str, list[list[SlotRow]]] = {}
    for row in report.rows:
        if row.task not in cells_by_task:
            cells_by_task[row.task] = [[] for _ in profiles]
        cells_by_task[row.task][columns[row.profile]].append(row)

    # Beside a control that always fails, models would differ on each task that they all solve.
    models = sum(not profile.control for profile in profiles)
    compared = models if models > 1 else len(profiles)
    rows = []
    for task, cells in sorted(cells_by_task.items()):
        differs = _differ(cells[:compared])
        unsolved = _unsolved(cells[:models] or cells)
        rows.append(TaskRow(task, _tags(report, task), cells, differs, unsolved))
    who = "model" if compared < len(profiles) else "profile"
    note = f"Profiles differ where one {who} is ahead of another, however the unknowns turn out."
    return Grid(profiles, rows, note)
