from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from riido.experiments.analysis.costs import EstimatedCost
from riido.reports.experiment import axes, figures

SECONDS = {"s": 1, "min": 60, "h": 3600}


def seconds_in(label):
    amount, unit = label.split()
    return Fraction(amount.replace(",", "")) * SECONDS[unit]


@settings(max_examples=500)
@given(st.floats(0.001, 100) | st.floats(100, 200_000) | st.integers(0, 90_000))
@example(10)
@example(0.3)
@example(0)
def test_each_tick_is_a_round_value_at_its_true_place(longest):
    axis = axes.of_seconds(longest)
    values = [seconds_in(tick.label) for tick in axis.ticks]
    for tick, value in zip(axis.ticks, values, strict=True):
        assert tick.place == pytest.approx(100 * value / values[-1], abs=0.001)
        assert axis.place(float(value)) == pytest.approx(tick.place, abs=0.002)
    step = values[1]
    assert values == [step * count for count in range(len(values))]
    assert axis.ticks[1].label.split()[0].strip("0.,") in ("1", "2", "5")
    assert 3 <= len(values) <= 6
    assert longest <= axis.end and (values[-2] < longest or longest == 0)


@pytest.mark.parametrize(
    ("longest", "labels"),
    [
        (10, "0 s, 2 s, 4 s, 6 s, 8 s, 10 s"),
        (0.013, "0 s, 0.005 s, 0.01 s, 0.015 s"),
        (130, "0 min, 0.5 min, 1 min, 1.5 min, 2 min, 2.5 min"),
        (1800, "0 min, 10 min, 20 min, 30 min"),
        (86_400, "0 h, 5 h, 10 h, 15 h, 20 h, 25 h"),
    ],
)
def test_labels_of_an_axis(longest, labels):
    assert ", ".join(tick.label for tick in axes.of_seconds(longest).ticks) == labels


def test_rounding_claims_nothing_false():
    shares = [0, 1 / 2400, 0.5, 2399 / 2400, 1]
    assert [figures.percent(share) for share in shares] == ["0%", "0.1%", "50.0%", "99.9%", "100%"]
    times = [2.5, 59.7, 119.6, 3599.9, 7150]
    assert list(map(figures.duration, times)) == [
        "2.50 s",
        "1 min 0 s",
        "2 min 0 s",
        "1 h 0 min",
        "1 h 59 min",
    ]
    amounts = [0, 0.00042, 0.1 + 0.2, 1234.567]
    assert list(map(figures.dollars, amounts)) == ["$0.00", "$0.00042", "$0.30", "$1,234.57"]
    partial = EstimatedCost(estimated_usd=1.999, attempts_known=1, attempts_unknown=2)
    assert figures.cost_and_unknowns(partial) == "at least $1.99 (2 attempts unknown)"
