"""Batches' results as a page, and their tables as Markdown."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from riido.batch import missing_tasks, scores
from riido.batch.results import bad_rows_path
from riido.core import files
from riido.core.errors import Refusal
from riido.core.records import Record
from riido.core.text import first_few
from riido.reports import markdown, pages
from riido.reports.batch import tables
from riido.reports.batch.reading import BatchResults, Selection
from riido.reports.batch.sealed import Withholding
from riido.reports.batch.tables import Table
from riido.reports.batch.verdicts import VerdictView

_MOST_BAD_ROWS = 1000
_MOST_MISSING_IDS = 5000
_SCORES_NOTE = (
    "Resolved is the mean over tasks of the share of samples that are accepted, and pass@k is the unbiased "
    "estimate over the tasks with k samples or more. An unknown that the patch caused is a failure. "
    "Unjudged rows, where the machine or the task was at fault, and rows with no task are in no score."
)


class BatchPage(Record):
    page: str
    markdown: str | None
    verdicts: int
    bad_rows: int
    tasks: int
    models: dict[str, scores.ModelScore]
    warnings: list[str]
    # How many of the verdicts are shown by their outcomes alone.
    withheld: int = Field(default=0, exclude_if=lambda count: not count)


class _Cell(NamedTuple):
    """One model's samples for one task."""

    accepted: int
    judged: int
    unjudged: int
    verdicts: list[VerdictView]

    def __str__(self) -> str:
        parts = []
        if self.judged:
            parts.append(f"{self.accepted}/{self.judged}")
        if self.unjudged:
            parts.append(f"{self.unjudged} unjudged")
        return ", ".join(parts) or "-"


def _cells_by_task(results: BatchResults, models: Sequence[str]) -> dict[str, list[_Cell]]:
    """A cell for each model, of each task that has a verdict on the page."""
    counts = Counter(results.samples)
    shown: dict[tuple[str, str], list[VerdictView]] = defaultdict(list)
    for verdict in results.shown:
        shown[verdict.task, verdict.model].append(verdict)

    def cell(task: str, model: str) -> _Cell:
        accepted = counts[scores.Sample(model, task, "accepted")]
        failed = counts[scores.Sample(model, task, "failed")]
        unjudged = counts[scores.Sample(model, task, "unjudged")]
        return _Cell(accepted, accepted + failed, unjudged, shown.get((task, model), []))

    tasks = sorted({task for task, _ in shown})
    return {task: [cell(task, model) for model in models] for task in tasks}


def _reasons(results: BatchResults, models: Sequence[str]) -> Table:
    commonest = sorted(results.reasons.items(), key=lambda pair: (-pair[1].total(), pair[0]))
    rows = []
    for (status, reason), counts in commonest:
        rows.append([reason, status.removeprefix("verifier_"), *(str(counts[model]) for model in models)])
    return Table(["reason", "status", *models], rows)


def _missing_tasks(results: BatchResults) -> Table:
    by_reason = missing_tasks.ids_by_reason(row for _, row in results.bad_rows)
    rows = [[reason, str(len(ids)), first_few(ids, _MOST_MISSING_IDS)] for reason, ids in by_reason.items()]
    return Table(["reason", "count", "ids"], rows)


def _bad_rows(results: BatchResults) -> Table:
    bad = [(path, row) for path, row in results.bad_rows if not row.lacks_task]
    rows = []
    for path, row in bad[:_MOST_BAD_ROWS]:
        names = [row.model_name_or_path or "", row.instance_id or ""]
        rows.append([str(path), str(row.line), *names, f"{row.message} ({row.code})"])
    if len(bad) > len(rows):
        rows.append(["", "", "", "", f"{len(bad) - len(rows):,} more are in the .bad-rows files"])
    return Table(["batch", "line of predictions", "model", "task", "fault"], rows)


def _headline(results: BatchResults) -> str:
    statuses = results.statuses
    text = f"{statuses.total():,} verdicts from {', '.join(map(str, results.paths))}"
    if chosen := [*results.selection.tasks, *results.selection.models]:
        text += f" (only {', '.join(chosen)})"
    text += f": {statuses['accepted']:,} accepted, {statuses['rejected']:,} rejected, "
    text += f"{statuses['verifier_unknown']:,} unknown."
    if results.bad_rows:
        text += f" Rows without a verdict: {len(results.bad_rows):,}."
    return text


def _as_markdown(headlines: Sequence[str], sections: dict[str, Table]) -> bytes:
    lines = ["# Batch results", "", *(f"- {markdown.escaped(line)}" for line in headlines)]
    for title, table in sections.items():
        if table.rows:
            lines += ["", f"## {title}", "", *markdown.table(*table)]
    return "\n".join([*lines, "", markdown.escaped(_SCORES_NOTE), ""]).encode()


def _require_rows(results: BatchResults) -> None:
    """Each name that was asked for must select something."""
    place = ", ".join(map(str, results.paths))
    tasks = {sample.instance_id for sample in results.samples}
    models = {sample.model for sample in results.samples}
    absent = [*sorted({*results.selection.tasks} - tasks), *sorted({*results.selection.models} - models)]
    if absent:
        message = f"no chosen row of {place} is of {' or '.join(absent)}"
        raise Refusal("invalid_setting", message, "The report without --task and --model lists the names.")
    if not results.samples and not results.bad_rows:
        raise Refusal("invalid_file", f"there is no verdict in {place}", "Run the batch first.")


def _require_free(outputs: Sequence[Path], inputs: Sequence[Path], replace: bool) -> None:
    taken = {path.resolve() for results in inputs for path in (results, bad_rows_path(results))}
    for out in outputs:
        if out.resolve() in taken:
            raise Refusal("output_exists", f"this report already uses {out}", "Name another file.")
        pages.require_writable(out, replace)
        taken.add(out.resolve())


def write(
    paths: Sequence[Path],
    out: Path,
    selection: Selection,
    *,
    as_markdown: Path | None,
    replace: bool,
    withholding: Withholding | None = None,
) -> BatchPage:
    # A file that is named twice must not double its samples.
    paths = list({path.resolve(): path for path in paths}.values())
    _require_free([out, as_markdown] if as_markdown else [out], paths, replace)
    withholding = withholding or Withholding()
    results = BatchResults(paths, selection, withholding)
    _require_rows(results)
    models = scores.by_model(results.samples)
    names = list(models)
    cells = _cells_by_task(results, names)
    headline, warnings = _headline(results), results.warnings()
    sections = {
        "Models": tables.scores(models),
        "Reasons": _reasons(results, names),
        "Tasks": Table(["task", *names], [[task, *map(str, row)] for task, row in cells.items()]),
        "Ids with no task": _missing_tasks(results),
        "Bad rows": _bad_rows(results),
    }
    pages.write(
        out,
        "batch.html",
        replace=replace,
        headline=headline,
        warnings=warnings,
        sections=sections,
        scores_note=_SCORES_NOTE,
        models=models,
        cells=cells,
    )
    if as_markdown:
        files.write_atomic(as_markdown, _as_markdown([headline, *warnings], sections), replace=replace)
    return BatchPage(
        page=str(out),
        markdown=str(as_markdown) if as_markdown else None,
        verdicts=results.statuses.total(),
        bad_rows=len(results.bad_rows),
        tasks=len({sample.instance_id for sample in results.samples if sample.counts_as != "without_task"}),
        models=models,
        warnings=warnings,
        withheld=withholding.count,
    )
