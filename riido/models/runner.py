"""The role runner: a model plays a role, and both budgets are checked before each call.

A call first reserves the most that it can use: a token for each byte that the service has not yet
counted, and the cap on its reply. So calls that run side by side cannot pass a cap together.
"""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from riido.core import records
from riido.core.text import excerpt
from riido.models.arguments import BadArguments
from riido.models.roles import Budget, Performance, Result, Role, Spending, total
from riido.models.service import Service

ANSWER = "final_result"
_MOST_REPLY_TOKENS, _LEAST_REPLY_TOKENS = 4096, 256
# What a service adds by itself: a preamble about tools, and marks around each message.
_PREAMBLE_TOKENS, _TOKENS_A_PART = 600, 40
_CALLS_A_STEP, _IDLE_REPLIES = 5, 3
_SECONDS_A_CALL = 600
_BUSY, _PAUSES = (429, 503, 529), (1, 4)
_HOPELESS = (401, 402, 403, 404)


class _Stop(Exception):
    """The role ends without a result."""


def _spending(response: ModelResponse, reserved: int) -> Spending:
    usage = response.usage
    if usage.input_tokens <= 0:
        return Spending(steps=1, tokens=reserved, estimated=True, usd=None)
    try:
        price = float(response.cost().total_price)
    except (LookupError, ValueError):
        price = None
    return Spending(steps=1, tokens=usage.input_tokens + max(usage.output_tokens, 0), usd=price)


def _react(
    role: Role[Result], response: ModelResponse, log: Callable[[str], None]
) -> Result | list[ModelRequestPart]:
    """The role's result, or else what to send next.

    A result is taken before any other call of the same reply runs: the model has not seen their output.
    """
    calls = [part for part in response.parts if isinstance(part, ToolCallPart)]
    if not calls:
        text = "".join(part.content for part in response.parts if isinstance(part, TextPart)).strip()
        try:
            return role.result.read(re.sub(r"^```\w*|```$", "", text))
        except BadArguments:
            log(f"called no tool, and said: {excerpt(text, 200)}")
            return [UserPromptPart(f"Call a tool. To answer, call {ANSWER}.")]
    replies: dict[int, str] = {}
    for position, call in sorted(enumerate(calls), key=lambda entry: entry[1].tool_name != ANSWER):
        tool = role.environment.get(call.tool_name)
        try:
            if call.tool_name == ANSWER:
                return role.result.read(call.args or {})
            if tool is None:
                reply = f"error: there is no such tool; there are {', '.join(role.environment)} and {ANSWER}"
            elif position >= _CALLS_A_STEP:
                reply = f"error: at most {_CALLS_A_STEP} calls run in one step"
            else:
                reply = tool.call(tool.arguments.read(call.args or {}))
        except BadArguments as error:
            reply = f"error: the arguments are not valid: {excerpt(str(error), 200)}"
        replies[position] = reply
        fault = f" -> {reply}" * reply.startswith("error:")
        log(excerpt(f"{call.tool_name} {call.args}", 200) + fault)
    return [ToolReturnPart(call.tool_name, replies[n], call.tool_call_id) for n, call in enumerate(calls)]


class Runner:
    """Runs roles on one model, within one budget for all of them."""

    def __init__(self, service: Service, model: Model, budget: Budget) -> None:
        self._service, self._model, self._budget = service, model, budget
        self._steps = self._tokens = self._reserved = 0
        self._settled = asyncio.Condition()
        # Set by an error that every other call would meet too.
        self._refused: str | None = None

    async def _reserve(self, role: Role[Any], spent: Spending, sending: int) -> int:
        """Take one step from both budgets, and return the cap on the reply."""
        least = sending + _LEAST_REPLY_TOKENS
        if spent.steps >= role.budget.steps:
            raise _Stop(f"the item's budget of {role.budget.steps:,} steps is spent")
        if spent.tokens + least > role.budget.tokens:
            raise _Stop(f"the item's budget of {role.budget.tokens:,} tokens does not cover another step")
        wanted = min(sending + _MOST_REPLY_TOKENS, role.budget.tokens - spent.tokens)
        async with self._settled:
            await self._settled.wait_for(
                lambda: not self._reserved or self._tokens + self._reserved + wanted <= self._budget.tokens
            )
            if self._refused:
                raise _Stop(self._refused)
            if self._steps >= self._budget.steps:
                raise _Stop(f"the project's budget of {self._budget.steps:,} steps is spent")
            granted = min(wanted, self._budget.tokens - self._tokens)
            if granted < least:
                raise _Stop(
                    f"the project's budget of {self._budget.tokens:,} tokens does not cover another step"
                )
            self._steps += 1
            self._reserved += granted
        return granted - sending

    async def _ask(
        self,
        role: Role[Any],
        messages: list[ModelMessage],
        tools: list[ToolDefinition],
        sending: int,
        spent: list[Spending],
    ) -> ModelResponse:
        pauses = iter(_PAUSES)
        while True:
            cap = await self._reserve(role, total(spent), sending)
            charge = Spending(steps=1, tokens=sending + cap, estimated=True, usd=None)
            try:
                async with asyncio.timeout(_SECONDS_A_CALL):
                    response = await model_request(
                        self._model,
                        messages,
                        model_settings={"max_tokens": cap},
                        model_request_parameters=ModelRequestParameters(function_tools=tools),
                    )
                charge = _spending(response, sending + cap)
                return response
            # A broken service can make the clients raise anything.
            except Exception as error:
                status = getattr(error, "status_code", None)
                charge = Spending(steps=1) if status else charge
                said = self._service.without_secrets(str(error) or type(error).__name__)
                failure = f"service error: {excerpt(said, 300)}"
                if status in _HOPELESS:
                    self._refused = failure
                if status not in _BUSY or (pause := next(pauses, None)) is None:
                    raise _Stop(failure) from error
            finally:
                spent.append(charge)
                async with self._settled:
                    self._reserved -= sending + cap
                    self._tokens += charge.tokens
                    self._settled.notify_all()
            await asyncio.sleep(pause)

    async def perform(self, role: Role[Result], prompt: str) -> Performance[Result]:
        offered = {
            name: (tool.description, tool.arguments.offered_schema())
            for name, tool in role.environment.items()
        }
        offered[ANSWER] = ("Give your answer. This ends the work.", role.result.offered_schema())
        tools = [
            ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)
            for name, (description, schema) in offered.items()
        ]
        parts: list[ModelRequestPart] = [SystemPromptPart(role.instructions), UserPromptPart(prompt)]
        messages: list[ModelMessage] = []
        spent: list[Spending] = []
        steps: list[str] = []
        counted, idle = _PREAMBLE_TOKENS + len(records.compact(offered)), 0
        while True:
            if len(spent) == role.budget.steps - 1:
                parts.append(UserPromptPart(f"This is your last step: call {ANSWER}."))
            messages.append(ModelRequest(parts))
            sending = counted + sum(
                len(str(getattr(p, "content", "")).encode()) + _TOKENS_A_PART for p in parts
            )
            try:
                response = await self._ask(role, messages, tools, sending, spent)
            except _Stop as stop:
                return Performance(None, str(stop), steps, total(spent))
            messages.append(response)
            counted = (
                sending + len(repr(response.parts).encode()) if spent[-1].estimated else spent[-1].tokens
            )
            reaction = _react(role, response, steps.append)
            if not isinstance(reaction, list):
                return Performance(reaction, "", steps, total(spent))
            parts = reaction
            idle = idle + 1 if isinstance(parts[0], UserPromptPart) else 0
            if idle == _IDLE_REPLIES:
                stopped = f"the model called no tool in {idle} replies; it may not support tool calls"
                return Performance(None, stopped, steps, total(spent))
