"""An experiment's report as one page, with its plots."""

from statistics import quantiles
from typing import NamedTuple

from riido.experiments.analysis.summary import Summary
from riido.reports import experiment, pages


class Bar(NamedTuple):
    """A thin line with a box on it, each from and to a percentage of the axis."""

    label: str
    control: bool
    line: tuple[float, float]
    box: tuple[float, float]


class Plot(NamedTuple):
    caption: str
    bars: list[Bar]
    ticks: list[str]


def _acceptance(summary: Summary) -> Plot:
    bars = [
        Bar(
            each.profile,
            each.control,
            (100 * each.interval[0], 100 * each.interval[1]),
            (100 * each.bounds[0], 100 * each.bounds[1]),
        )
        for each in summary.profiles
    ]
    caption = "Share accepted. The box spans what the unknowns allow; the line is the 95% interval."
    return Plot(caption, bars, [f"{share}%" for share in range(0, 101, 25)])


def _time(summary: Summary) -> Plot:
    seconds: dict[tuple[str, bool], list[float]] = {}
    for row in summary.slots:
        if row.receipt:
            seconds.setdefault((row.profile, row.control), []).append(row.receipt.agent_seconds)
    longest, bars = max(map(max, seconds.values()), default=0) or 1, []
    for (name, control), some in sorted(seconds.items()):
        shares = [100 * value / longest for value in some]
        first, _, third = quantiles(shares, method="inclusive") if len(shares) > 1 else shares * 3
        bars.append(Bar(name, control, (min(shares), max(shares)), (first, third)))
    caption = "Agent time. The box holds the middle half of the attempts; the line holds them all."
    return Plot(caption, bars, [f"{longest * step / 4:.{2 if longest < 10 else 0}f} s" for step in range(5)])


def render(summary: Summary) -> bytes:
    return pages.render(
        "experiment.html",
        name=summary.id,
        headlines=[*experiment.headlines(summary)],
        sections=[*experiment.sections(summary)],
        plots={"Acceptance": _acceptance(summary), "Usage and time": _time(summary)},
    )
