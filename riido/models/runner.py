"""Have one model play many roles, side by side and within one budget.

This module needs pydantic-ai, which is an optional extra. Import it only when a call is due.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters

from riido.core.system.threads import DaemonExecutor
from riido.core.text import excerpt
from riido.models import clients
from riido.models.budgets import ModelBudget, Spending, total
from riido.models.conversation import Conversation
from riido.models.prices import Price
from riido.models.reservations import SharedBudget
from riido.models.roles import Assignment, Result, Role, RoleOutcome, RoleStopped
from riido.models.service import ModelService

T = TypeVar("T")

_SECONDS_A_CALL = 600
# A busy service is asked again after each of these pauses, in seconds.
_PAUSES = (1, 4)
_BUSY_STATUSES = (429, 503, 529)
# Every other call would meet these too.
_HOPELESS_STATUSES = (401, 402, 403, 404)


def _worst_case(reserved: int) -> Spending:
    return Spending(steps=1, tokens=reserved, estimated=True, usd=None)


def _spending(response: ModelResponse, reserved: int, price: Price | None) -> Spending:
    usage = response.usage
    if usage.input_tokens <= 0:
        return _worst_case(reserved)
    sent, received = usage.input_tokens, max(usage.output_tokens, 0)
    try:
        usd = price(sent, received) if price else float(response.cost().total_price)
    except (LookupError, ValueError):
        usd = None
    return Spending(steps=1, tokens=sent + received, usd=usd)


class _RoleRunner:
    def __init__(self, service: ModelService, budget: ModelBudget, threads: DaemonExecutor) -> None:
        self._service = service
        self._threads = threads
        self._model = clients.connect(service)
        self._shared = SharedBudget(budget, service.price)

    async def _in_thread(self, call: Callable[[], T]) -> T:
        """The caller's own work can be slow, and must not hold up the calls that are under way."""
        return await asyncio.wrap_future(self._threads.submit(call))

    async def perform_all(self, waiting: Iterator[Assignment[Any]], jobs: int) -> None:
        taking = asyncio.Lock()

        async def take() -> Assignment[Any] | None:
            async with taking:
                return await self._in_thread(lambda: next(waiting, None))

        async def work() -> None:
            while assignment := await take():
                assignment.deliver(await self._perform(assignment.role, assignment.prompt))

        async with self._model:
            await asyncio.gather(*(work() for _ in range(jobs)))

    async def _perform(self, role: Role[Result], prompt: str) -> RoleOutcome[Result]:
        conversation = Conversation(role, prompt)
        charges: list[Spending] = []
        result = None
        try:
            while result is None:
                conversation.add_request(is_last=len(charges) == role.budget.steps - 1)
                response = await self._ask(conversation, role.budget, charges)
                result = await self._in_thread(partial(conversation.add_response, response, charges[-1]))
        except RoleStopped as stop:
            return RoleOutcome(None, str(stop), conversation.steps, total(charges), stop.cause)
        return RoleOutcome(result, "", conversation.steps, total(charges))

    async def _ask(
        self, conversation: Conversation[Any], budget: ModelBudget, charges: list[Spending]
    ) -> ModelResponse:
        """Each call, even one that fails, takes a step and adds to `charges`."""
        pauses = list(_PAUSES)
        while True:
            reserved = await self._shared.reserve(budget, total(charges), conversation.tokens)
            charge = _worst_case(reserved.tokens)
            try:
                response = await self._call(conversation, reply_tokens=reserved.tokens - conversation.tokens)
                charge = _spending(response, reserved.tokens, self._service.price)
                return response
            # A broken service can make the clients raise anything.
            except Exception as error:
                status = getattr(error, "status_code", None)
                if status:
                    # The service turned the call down, so it used no tokens.
                    charge = Spending(steps=1)
                if status in _HOPELESS_STATUSES:
                    self._shared.close(self._describe(error))
                if status not in _BUSY_STATUSES or not pauses:
                    raise RoleStopped("service", self._describe(error)) from error
            finally:
                charges.append(charge)
                await self._shared.settle(reserved, charge)
            await asyncio.sleep(pauses.pop(0))

    async def _call(self, conversation: Conversation[Any], reply_tokens: int) -> ModelResponse:
        async with asyncio.timeout(_SECONDS_A_CALL):
            return await model_request(
                self._model,
                conversation.messages,
                model_settings={"max_tokens": reply_tokens},
                model_request_parameters=ModelRequestParameters(function_tools=conversation.tools),
            )

    def _describe(self, error: Exception) -> str:
        said = self._service.without_secrets(str(error) or type(error).__name__)
        return f"service error: {excerpt(said, 300)}"


def perform_all(
    service: ModelService, budget: ModelBudget, assignments: Iterable[Assignment[Any]], jobs: int
) -> None:
    """Start the assignments in order, `jobs` at a time. Each is taken only when its turn comes."""
    with DaemonExecutor(jobs) as threads:
        asyncio.run(_RoleRunner(service, budget, threads).perform_all(iter(assignments), jobs))
