"""The report's statistics. The unit is always the distinct request, never the attempt."""

import math
from collections.abc import Sequence

LEVEL = 0.05
# The normal distribution's quantile at 1 - LEVEL / 2.
_Z = 1.959963984540054


def wilson(share: float, size: int) -> tuple[float, float]:
    """Wilson's score interval. It errs wide where `share` is a mean of fractions, as with repeats."""
    centre = share + _Z**2 / (2 * size)
    spread = _Z * math.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2))
    scale = 1 + _Z**2 / size
    return max(0, (centre - spread) / scale), min(1, (centre + spread) / scale)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value. With one attempt a request, this is McNemar's exact test."""
    size = wins + losses
    tail = 0
    # The binomial coefficient of `size` and `count`. Each follows from the one before.
    ways = 1
    for count in range(min(wins, losses) + 1):
        tail += ways
        ways = ways * (size - count) // (count + 1)
    every_way: int = 2**size
    return min(1.0, 2 * tail / every_way)


def holm(values: Sequence[float]) -> list[float]:
    """Adjust p-values, so that comparing many pairs makes a false winner no likelier than one pair does."""
    smallest_first = sorted(range(len(values)), key=lambda index: values[index])
    adjusted = list(values)
    highest = 0.0
    for rank, index in enumerate(smallest_first):
        scaled = min(1.0, values[index] * (len(values) - rank))
        highest = max(highest, scaled)
        adjusted[index] = highest
    return adjusted
