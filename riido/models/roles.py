"""A role: instructions, an environment, a budget and a typed result. `runner` has a model play one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from riido.core.records import Record
from riido.models.arguments import Arguments

Result = TypeVar("Result", bound=Arguments)


class Tool(NamedTuple):
    description: str
    arguments: type[Arguments]
    call: Callable[[Any], str]


# All that a role can do. What is not in here cannot be called, whatever the model asks for.
Environment = Mapping[str, Tool]


class Budget(NamedTuple):
    """A step is one call of the model. Tokens are those sent and received, over all steps."""

    steps: int
    tokens: int


class Spending(Record):
    steps: int = 0
    # Where a service reports no usage, the most that the call can have used, and `estimated` is set.
    tokens: int = 0
    estimated: bool = False
    # At list prices. None if any call's price is unknown.
    usd: float | None = 0.0

    @property
    def shown(self) -> str:
        cost = "cost unknown" if self.usd is None else f"about ${self.usd:.4f}"
        steps = f"{self.steps:,} step" + "s" * (self.steps != 1)
        return f"{steps}, {'at most ' * self.estimated}{self.tokens:,} tokens, {cost}"


def total(parts: Iterable[Spending]) -> Spending:
    parts = list(parts)
    prices = [part.usd for part in parts if part.usd is not None]
    return Spending(
        steps=sum(part.steps for part in parts),
        tokens=sum(part.tokens for part in parts),
        estimated=any(part.estimated for part in parts),
        usd=round(sum(prices, 0.0), 8) if len(prices) == len(parts) else None,
    )


class Role(NamedTuple, Generic[Result]):
    instructions: str
    environment: Environment
    budget: Budget
    result: type[Result]


class Performance(NamedTuple, Generic[Result]):
    # None if the role ended early; `stopped` then says why.
    result: Result | None
    stopped: str
    steps: list[str]
    spending: Spending
