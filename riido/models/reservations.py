"""Check both budgets before each call: the role's own, and the one that all roles share.

A call first reserves the most that it can use, which is what it sends and the cap on its reply.
So calls that run side by side cannot pass a cap together.
"""

import asyncio
from typing import NamedTuple

from riido.models.budgets import ModelBudget, Spending
from riido.models.prices import Price
from riido.models.roles import RoleStopped, StopCause

_MOST_REPLY_TOKENS, _LEAST_REPLY_TOKENS = 4096, 256


class Reservation(NamedTuple):
    tokens: int
    # Zero if the model has no price.
    usd: float


def _require_room(
    budget: ModelBudget, steps_taken: int, tokens_used: int, sending: int, cause: StopCause
) -> None:
    name = f"the {budget.holder}'s budget"
    if steps_taken >= budget.steps:
        raise RoleStopped(cause, f"{name} of {budget.steps:,} steps is spent")
    if tokens_used + sending + _LEAST_REPLY_TOKENS > budget.tokens:
        raise RoleStopped(cause, f"{name} of {budget.tokens:,} tokens does not cover another step")


class SharedBudget:
    def __init__(self, budget: ModelBudget, price: Price | None) -> None:
        assert price or budget.usd is None
        self._budget = budget
        self._price = price
        self._steps_taken = 0
        self._tokens_used = 0
        self._usd_used = 0.0
        self._under_way: list[Reservation] = []
        self._settled = asyncio.Condition()
        self._why_closed: str | None = None

    async def reserve(self, own: ModelBudget, spent: Spending, sending: int) -> Reservation:
        """Take a step for a role that has `spent` of its `own` budget.

        Raises `RoleStopped` if either budget does not cover the step.
        """
        _require_room(own, spent.steps, spent.tokens, sending, "own_budget")
        wanted = self._priced(sending, min(sending + _MOST_REPLY_TOKENS, own.tokens - spent.tokens))
        async with self._settled:
            # Calls under way give back what they do not use. With none, a smaller cap has to do.
            while self._under_way and (wanted.tokens > self._tokens_free() or not self._can_pay(wanted)):
                await self._settled.wait()
            if self._why_closed:
                raise RoleStopped("service", self._why_closed)
            _require_room(self._budget, self._steps_taken, self._tokens_used, sending, "shared_budget")
            granted = self._priced(sending, min(wanted.tokens, self._tokens_free()))
            if not self._can_pay(granted):
                name = f"the {self._budget.holder}'s budget of ${self._budget.usd:g}"
                message = f"{name} does not cover another step, which may cost ${granted.usd:.4f}"
                raise RoleStopped("shared_budget", message)
            self._steps_taken += 1
            self._under_way.append(granted)
        return granted

    def _priced(self, sending: int, tokens: int) -> Reservation:
        return Reservation(tokens, self._price(sending, tokens - sending) if self._price else 0.0)

    def _tokens_free(self) -> int:
        return self._budget.tokens - self._tokens_used - sum(each.tokens for each in self._under_way)

    def _can_pay(self, wanted: Reservation) -> bool:
        promised = self._usd_used + sum(each.usd for each in self._under_way)
        return self._budget.usd is None or promised + wanted.usd <= self._budget.usd

    async def settle(self, reserved: Reservation, used: Spending) -> None:
        """A call of unknown cost keeps all that it reserved."""
        async with self._settled:
            self._under_way.remove(reserved)
            self._tokens_used += used.tokens
            self._usd_used += reserved.usd if used.usd is None else used.usd
            self._settled.notify_all()

    def close(self, reason: str) -> None:
        """Stop every role at its next step."""
        self._why_closed = reason
