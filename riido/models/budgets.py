"""What a model may spend, and what it has spent. A step is one call. Tokens are those sent and received."""

from collections.abc import Iterable
from typing import NamedTuple

from riido.core.records import Record


class ModelBudget(NamedTuple):
    # Whose it is, as in "the run's budget of 5 steps is spent".
    holder: str
    steps: int
    tokens: int
    # Only for the budget that all roles share, and only for a model with a price.
    usd: float | None = None


class Spending(Record):
    steps: int = 0
    # Where a service reports no usage, the most that the call can have used, and `estimated` is set.
    tokens: int = 0
    estimated: bool = False
    # At list prices. None if any call's price is unknown.
    usd: float | None = 0.0

    @property
    def shown(self) -> str:
        steps = "1 step" if self.steps == 1 else f"{self.steps:,} steps"
        tokens = f"at most {self.tokens:,} tokens" if self.estimated else f"{self.tokens:,} tokens"
        cost = "cost unknown" if self.usd is None else f"about ${self.usd:.4f}"
        return f"{steps}, {tokens}, {cost}"


def total(parts: Iterable[Spending]) -> Spending:
    parts = list(parts)
    prices = [part.usd for part in parts if part.usd is not None]
    return Spending(
        steps=sum(part.steps for part in parts),
        tokens=sum(part.tokens for part in parts),
        estimated=any(part.estimated for part in parts),
        usd=round(sum(prices, 0.0), 8) if len(prices) == len(parts) else None,
    )
