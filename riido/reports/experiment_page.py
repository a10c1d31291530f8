"""An experiment's report as one page, with its plots."""

from collections.abc import Sequence
from statistics import quantiles
from typing import NamedTuple

from riido.experiments.analysis.summary import ExperimentSummary
from riido.reports import experiment, pages

# The place of each tick, as a percentage of the axis.
_TICKS = (0, 25, 50, 75, 100)


class Span(NamedTuple):
    """From one percentage of the axis to another."""

    start: float
    end: float


class Bar(NamedTuple):
    """A thin line with a box on it."""

    profile: str
    control: bool
    line: Span
    box: Span

    @property
    def label(self) -> str:
        return experiment.label(self.profile, self.control)


class Plot(NamedTuple):
    caption: str
    bars: list[Bar]
    # Each tick's text, by its place.
    ticks: dict[int, str]


def _percentages(least: float, most: float) -> Span:
    return Span(100 * least, 100 * most)


def _acceptance(summary: ExperimentSummary) -> Plot:
    bars = []
    for each in summary.profiles:
        line = _percentages(*each.interval)
        box = _percentages(*each.bounds)
        bars.append(Bar(each.profile, each.control, line, box))
    caption = "Share accepted. The box spans what the unknowns allow; the line is the 95% interval."
    return Plot(caption, bars, {place: f"{place}%" for place in _TICKS})


def _middle_half(values: Sequence[float]) -> Span:
    if len(values) == 1:
        return Span(values[0], values[0])
    lower, _, upper = quantiles(values, method="inclusive")
    return Span(lower, upper)


def _time(summary: ExperimentSummary) -> Plot:
    receipts = [row.receipt for row in summary.slots if row.receipt]
    # An axis needs a length, also where no attempt took any time.
    longest = max((receipt.agent_seconds for receipt in receipts), default=0) or 1
    percentages: dict[tuple[str, bool], list[float]] = {}
    for receipt in receipts:
        of_profile = percentages.setdefault((receipt.profile, receipt.control), [])
        of_profile.append(100 * receipt.agent_seconds / longest)
    bars = []
    for (profile, control), values in sorted(percentages.items()):
        bars.append(Bar(profile, control, line=Span(min(values), max(values)), box=_middle_half(values)))
    decimals = 2 if longest < 10 else 0
    ticks = {place: f"{longest * (place / 100):.{decimals}f} s" for place in _TICKS}
    caption = "Agent time. The box holds the middle half of the attempts; the line holds them all."
    return Plot(caption, bars, ticks)


def render(summary: ExperimentSummary) -> bytes:
    return pages.render(
        "experiment.html",
        name=summary.id,
        headlines=list(experiment.headlines(summary)),
        sections=list(experiment.sections(summary)),
        plots={experiment.ACCEPTANCE: _acceptance(summary), experiment.USAGE: _time(summary)},
    )
