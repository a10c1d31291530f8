"""An experiment's report as one page, with its plots."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import quantiles
from typing import NamedTuple

from riido.experiments.analysis.summary import ExperimentSummary
from riido.reports import pages
from riido.reports.experiment import attempts, axes, figures, grid, headlines, limits, tables
from riido.reports.experiment.axes import Axis
from riido.reports.experiment.report import PRIVATE, Report

_DIFF_TAGS = {"+": "ins", "-": "del", "@": "i"}
# A diff that changes colour more often has none, since each run is an element that the browser must hold.
_CHARACTERS_FOR_A_RUN = 20
_RUNS_OF_ANY_DIFF = 20


class Times(NamedTuple):
    """One profile's attempts, in seconds."""

    profile: str
    control: bool
    least: float
    lower_quartile: float
    median: float
    upper_quartile: float
    most: float


class TimePlot(NamedTuple):
    axis: Axis
    bars: list[Times]


def _quartiles(values: Sequence[float]) -> tuple[float, float, float]:
    if len(values) == 1:
        return values[0], values[0], values[0]
    lower, median, upper = quantiles(values, method="inclusive")
    return lower, median, upper


def _time_plot(summary: ExperimentSummary) -> TimePlot:
    seconds: dict[str, list[float]] = {}
    for row in summary.slots:
        if row.receipt:
            seconds.setdefault(row.profile, []).append(row.receipt.agent_seconds)
    bars = []
    for profile in headlines.ranked(summary):
        if values := seconds.get(profile.profile):
            bars.append(
                Times(profile.profile, profile.control, min(values), *_quartiles(values), max(values))
            )
    return TimePlot(axes.of_seconds(max((bar.most for bar in bars), default=0)), bars)


def _diff_runs(diff: str) -> list[tuple[str, str]]:
    """Each run of lines of one kind, with the element that marks it."""
    by_tag = groupby(diff.split("\n"), lambda line: _DIFF_TAGS.get(line[:1], ""))
    runs = [(tag, "\n".join(lines) + "\n") for tag, lines in by_tag]
    if len(runs) > _RUNS_OF_ANY_DIFF + len(diff) // _CHARACTERS_FOR_A_RUN:
        return [("", diff)]
    return runs


def _overview(summary: ExperimentSummary) -> list[str]:
    spent = sum(map(headlines.spent, summary.profiles))
    facts = [
        figures.counted(headlines.count_tasks(summary), "task"),
        figures.counted(len(summary.profiles), "profile"),
        figures.counted(spent, "attempt"),
    ]
    if days := sorted({row.receipt.started[:10] for row in summary.slots if row.receipt}):
        facts.append(days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}")
    return facts


def _notes_on_attempts(report: Report) -> list[str]:
    notes = report.notes_on_scope()
    if all(map(report.hides, {row.task for row in report.rows})):
        return notes
    if not report.runs[-1].ledger:
        notes.append("Published results hold only the diffs. The tests and the steps stay in the ledger.")
    characters = attempts.characters_for_each(report)
    if characters < limits.ATTEMPT_TEXT.most:
        notes.append(f"An attempt shows at most {characters:,} characters, and more with --task.")
    return [*notes, "Whatever is shaped like a key, a token or a password is removed."]


def render(report: Report) -> Iterator[bytes]:
    summary = report.summary
    return pages.stream(
        "experiment/page.html",
        summary=summary,
        private=PRIVATE if report.is_private else "",
        overview=_overview(summary),
        lead=headlines.lead(summary),
        winners=headlines.winners(summary),
        caveats=headlines.caveats(summary, is_private=report.is_private),
        shares=axes.SHARES,
        grid=grid.of(report),
        notes=_notes_on_attempts(report),
        last_opened=max((row.slot for row in report.opened_rows), default=0),
        analysis=tables.analysis(summary),
        time_plots={tables.USAGE: _time_plot(summary)},
        record=tables.record(summary),
        attempts=attempts.accounts(report),
        signs=grid.SIGNS,
        figures=figures,
        label=headlines.label,
        spent=headlines.spent,
        reason_of=attempts.reason_of,
        diff_runs=_diff_runs,
    )
