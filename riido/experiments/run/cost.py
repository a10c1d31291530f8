"""Estimate what attempts cost, and hold a run to its cap. There is no I/O here.

An unknown cost is never recorded as a number. Against the cap alone, such an attempt, and one that is still
under way, counts as much as its profile's dearest so far.
"""

from collections import Counter
from collections.abc import Iterable

from riido.experiments.ledger.receipts import Receipt, TokenUsage
from riido.experiments.plan.profile import Prices

_MILLION = 10**6
_DECIMALS = 8


def estimate(usage: TokenUsage, prices: Prices) -> float:
    cached = usage.cached_input_tokens or 0
    written = usage.cache_write_tokens or 0
    fresh = usage.input_tokens - cached - written
    total = fresh * prices.input + usage.output_tokens * prices.output
    total += cached * (prices.input if prices.cached_input is None else prices.cached_input)
    total += written * (prices.input if prices.cache_write is None else prices.cache_write)
    return round(total / _MILLION, _DECIMALS)


class CostSoFar:
    def __init__(self, max_usd: float | None) -> None:
        self.max_usd = max_usd
        # None until an attempt has an estimate.
        self.known_usd: float | None = None
        self.unknown: Counter[str] = Counter()
        self._dearest: dict[str, float] = {}

    def note(self, receipt: Receipt) -> None:
        profile, usd = receipt.profile, receipt.estimated_usd
        if usd is not None:
            self.known_usd = (self.known_usd or 0) + usd
            self._dearest[profile] = max(usd, self._dearest.get(profile, 0))
        elif not receipt.control:
            self.unknown[profile] += 1

    def reaches_cap(self, running: Iterable[str] = ()) -> bool:
        """`running` has the profile of each attempt that is under way."""
        if self.max_usd is None:
            return False
        uncounted = self.unknown + Counter(running)
        assumed = sum(count * self._dearest.get(profile, 0) for profile, count in uncounted.items())
        return round((self.known_usd or 0) + assumed, _DECIMALS) >= self.max_usd

    def escapes_cap(self, receipt: Receipt) -> bool:
        """Whether a model did its work, and nothing is known of what its profile costs."""
        if self.max_usd is None or receipt.control or receipt.profile in self._dearest:
            return False
        return receipt.process == "completed"
