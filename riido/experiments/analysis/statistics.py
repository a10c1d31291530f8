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
    size, term, tail = wins + losses, 1, 0
    for count in range(min(wins, losses) + 1):
        tail += term
        term = term * (size - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << size))


def holm(values: Sequence[float]) -> list[float]:
    """Adjust p-values, so that comparing many pairs makes a false winner no likelier than one pair does."""
    adjusted, highest = [1.0] * len(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, values[index] * (len(values) - rank)))
    return adjusted
