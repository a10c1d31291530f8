"""A role: instructions, an environment, a budget and a typed result. `runner` has a model play one."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from riido.models.arguments import Arguments
from riido.models.budgets import ModelBudget, Spending

Result = TypeVar("Result", bound=Arguments)
# Why a role ended without a result. `model` means that it called no tool.
StopCause = Literal["own_budget", "shared_budget", "service", "model"]


class Tool(NamedTuple):
    description: str
    arguments: type[Arguments]
    # Given an instance of `arguments`. A reply that starts with "error:" is logged.
    call: Callable[[Any], str]


# All that a role can do. What is not in here cannot be called, whatever the model asks for.
Environment = Mapping[str, Tool]


class Role(NamedTuple, Generic[Result]):
    instructions: str
    environment: Environment
    budget: ModelBudget
    result: type[Result]
    # What is wrong with a result, which the model is then told, or "" to take it. It runs in a thread.
    objection: Callable[[Result], str] | None = None


class RoleOutcome(NamedTuple, Generic[Result]):
    # None if the role ended early; `stopped` then says why.
    result: Result | None
    stopped: str
    # Each call of a tool, in order.
    steps: list[str]
    spending: Spending
    cause: StopCause | None = None


class Assignment(NamedTuple, Generic[Result]):
    role: Role[Result]
    prompt: str
    # Called as soon as the role ends.
    deliver: Callable[[RoleOutcome[Result]], None]


class RoleStopped(Exception):
    """The role ends without a result. The message says why."""

    def __init__(self, cause: StopCause, message: str) -> None:
        super().__init__(message)
        self.cause = cause
