"""Check both budgets before each call: the role's own, and the one that all roles share.

A call first reserves the most that it can use, which is what it sends and the cap on its reply.
So calls that run side by side cannot pass a cap together.
"""

import asyncio

from riido.models.budgets import ModelBudget, Spending
from riido.models.roles import RoleStopped

_MOST_REPLY_TOKENS, _LEAST_REPLY_TOKENS = 4096, 256


def _require_room(budget: ModelBudget, steps_taken: int, tokens_used: int, sending: int) -> None:
    name = f"the {budget.holder}'s budget"
    if steps_taken >= budget.steps:
        raise RoleStopped(f"{name} of {budget.steps:,} steps is spent")
    if tokens_used + sending + _LEAST_REPLY_TOKENS > budget.tokens:
        raise RoleStopped(f"{name} of {budget.tokens:,} tokens does not cover another step")


class SharedBudget:
    def __init__(self, budget: ModelBudget) -> None:
        self._budget = budget
        self._steps_taken = 0
        self._tokens_used = 0
        # By calls that are under way.
        self._tokens_reserved = 0
        self._settled = asyncio.Condition()
        self._why_closed: str | None = None

    async def reserve(self, own: ModelBudget, spent: Spending, sending: int) -> int:
        """Take a step for a role that has `spent` of its `own` budget, and return the tokens reserved.

        Raises `RoleStopped` if either budget does not cover the step.
        """
        _require_room(own, spent.steps, spent.tokens, sending)
        wanted = min(sending + _MOST_REPLY_TOKENS, own.tokens - spent.tokens)
        async with self._settled:
            # Calls under way give back what they do not use. With none, a smaller cap has to do.
            while self._tokens_reserved and wanted > self._tokens_free():
                await self._settled.wait()
            if self._why_closed:
                raise RoleStopped(self._why_closed)
            _require_room(self._budget, self._steps_taken, self._tokens_used, sending)
            granted = min(wanted, self._tokens_free())
            self._steps_taken += 1
            self._tokens_reserved += granted
        return granted

    def _tokens_free(self) -> int:
        return self._budget.tokens - self._tokens_used - self._tokens_reserved

    async def settle(self, reserved: int, used: int) -> None:
        async with self._settled:
            self._tokens_reserved -= reserved
            self._tokens_used += used
            self._settled.notify_all()

    def close(self, reason: str) -> None:
        """Stop every role at its next step."""
        self._why_closed = reason
