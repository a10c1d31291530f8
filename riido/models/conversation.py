"""One role's messages: what is sent next, how many tokens that can be, and what each reply leads to.

The count is an upper bound: the service's own figure for the last call, and a token for each byte since.
"""

import re
from typing import Generic

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from riido.core import records
from riido.core.text import excerpt
from riido.models.arguments import BadArguments
from riido.models.budgets import Spending
from riido.models.roles import Result, Role, RoleStopped

_RESULT_TOOL = "final_result"
# What a service adds by itself: a preamble about tools, and marks around each message.
_PREAMBLE_TOKENS, _TOKENS_A_PART = 600, 40
_MOST_CALLS_A_STEP = 5
_MOST_IDLE_REPLIES = 3
_EXCERPT_CHARACTERS = 200
_CODE_FENCE = re.compile(r"^```\w*|```$")


class Conversation(Generic[Result]):
    def __init__(self, role: Role[Result], prompt: str) -> None:
        self._role = role
        offered = {}
        for name, tool in role.environment.items():
            offered[name] = (tool.description, tool.arguments.offered_schema())
        offered[_RESULT_TOOL] = ("Give your answer. This ends the work.", role.result.offered_schema())
        self.tools = [
            ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)
            for name, (description, schema) in offered.items()
        ]
        self.messages: list[ModelMessage] = []
        # The most that `tools` and `messages` can count for.
        self.tokens = _PREAMBLE_TOKENS + len(records.compact(offered))
        self.steps: list[str] = []
        self._unsent: list[SystemPromptPart | UserPromptPart | ToolReturnPart] = [
            SystemPromptPart(role.instructions),
            UserPromptPart(prompt),
        ]
        # Replies in a row that called no tool.
        self._idle_replies = 0

    def add_request(self, *, is_last: bool) -> None:
        if is_last:
            self._unsent.append(UserPromptPart(f"This is your last step: call {_RESULT_TOOL}."))
        for part in self._unsent:
            self.tokens += len(str(part.content).encode()) + _TOKENS_A_PART
        self.messages.append(ModelRequest(self._unsent))
        self._unsent = []

    def add_response(self, response: ModelResponse, spending: Spending) -> Result | None:
        """Return the role's result, or else run the tools that were called. May raise `RoleStopped`."""
        self.messages.append(response)
        if spending.estimated:
            self.tokens += len(repr(response.parts).encode())
        else:
            self.tokens = spending.tokens
        calls = [part for part in response.parts if isinstance(part, ToolCallPart)]
        if calls:
            self._idle_replies = 0
            return self._answer_calls(calls)
        text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
        return self._answer_text(text.strip())

    def _answer_text(self, text: str) -> Result | None:
        # Some models write their result as text.
        try:
            result = self._role.result.read(_CODE_FENCE.sub("", text))
        except BadArguments:
            self._count_idle_reply(text)
            return None
        if objection := self._objection_to(result):
            self._unsent.append(UserPromptPart(objection))
            return None
        return result

    def _objection_to(self, result: Result) -> str:
        return self._role.objection(result) if self._role.objection else ""

    def _count_idle_reply(self, text: str) -> None:
        self.steps.append(f"called no tool, and said: {excerpt(text, _EXCERPT_CHARACTERS)}")
        self._idle_replies += 1
        if self._idle_replies == _MOST_IDLE_REPLIES:
            message = f"the model called no tool in {_MOST_IDLE_REPLIES} replies"
            raise RoleStopped("model", f"{message}; it may not support tool calls")
        self._unsent.append(UserPromptPart(f"Call a tool. To answer, call {_RESULT_TOOL}."))

    def _answer_calls(self, calls: list[ToolCallPart]) -> Result | None:
        """A result is taken before any other call of its reply runs: the model has not seen their output."""
        results = [position for position, call in enumerate(calls) if call.tool_name == _RESULT_TOOL]
        others = [position for position, call in enumerate(calls) if call.tool_name != _RESULT_TOOL]
        replies = {}
        for position in results + others:
            call = calls[position]
            try:
                if call.tool_name == _RESULT_TOOL:
                    result = self._role.result.read(call.args or {})
                    replies[position] = self._objection_to(result)
                    if not replies[position]:
                        return result
                else:
                    replies[position] = self._call_tool(call, position)
            except BadArguments as error:
                fault = excerpt(str(error), _EXCERPT_CHARACTERS)
                replies[position] = f"error: the arguments are not valid: {fault}"
            self._note(call, replies[position])
        for position, call in enumerate(calls):
            self._unsent.append(ToolReturnPart(call.tool_name, replies[position], call.tool_call_id))
        return None

    def _call_tool(self, call: ToolCallPart, position: int) -> str:
        tools = self._role.environment
        if call.tool_name not in tools:
            return f"error: there is no such tool; there are {', '.join(tools)} and {_RESULT_TOOL}"
        if position >= _MOST_CALLS_A_STEP:
            return f"error: at most {_MOST_CALLS_A_STEP} calls run in one step"
        tool = tools[call.tool_name]
        return tool.call(tool.arguments.read(call.args or {}))

    def _note(self, call: ToolCallPart, reply: str) -> None:
        step = excerpt(f"{call.tool_name} {call.args}", _EXCERPT_CHARACTERS)
        if reply.startswith("error:"):
            step += f" -> {reply}"
        self.steps.append(step)
