"""Axes whose ticks are round values, each at its true place and spelled in full."""

import math
from decimal import Decimal
from typing import NamedTuple

# More labels than this would touch on a phone.
_MOST_STEPS = 5
# Each with its seconds. An axis takes the largest that it holds twice.
_TIME_UNITS = (("h", 3600), ("min", 60))


class Tick(NamedTuple):
    # As a percentage of the axis.
    place: float
    label: str


class Axis(NamedTuple):
    """It runs from zero to `end`, which is its last tick."""

    end: float
    ticks: list[Tick]

    def place(self, value: float) -> float:
        return round(100 * value / self.end, 3)


SHARES = Axis(1, [Tick(place, f"{place}%") for place in (0, 25, 50, 75, 100)])


def _round_step(longest: Decimal) -> Decimal:
    """The least of 1, 2 and 5 times a power of ten that covers `longest` in few enough steps."""
    power = Decimal(10) ** (longest / _MOST_STEPS).adjusted()
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit * _MOST_STEPS >= longest)


def of_seconds(longest: float) -> Axis:
    unit, size = next(((unit, size) for unit, size in _TIME_UNITS if longest >= 2 * size), ("s", 1))
    # An axis needs a length, also where no attempt took any time.
    length = Decimal(str(longest)) / size if longest > 0 else Decimal(1)
    step = _round_step(length)
    steps = math.ceil(length / step)
    ticks = []
    for count in range(steps + 1):
        ticks.append(Tick(round(100 * count / steps, 3), f"{(step * count).normalize():,f} {unit}"))
    return Axis(float(step * steps * size), ticks)
