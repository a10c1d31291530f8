"""A role: instructions, an environment, a budget and a typed result. `runner` has a model play one."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from riido.models.arguments import Arguments
from riido.models.budgets import ModelBudget, Spending

Result = TypeVar("Result", bound=Arguments)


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


class RoleOutcome(NamedTuple, Generic[Result]):
    # None if the role ended early; `stopped` then says why.
    result: Result | None
    stopped: str
    # Each call of a tool, in order.
    steps: list[str]
    spending: Spending


class Assignment(NamedTuple, Generic[Result]):
    role: Role[Result]
    prompt: str
    # Called as soon as the role ends.
    deliver: Callable[[RoleOutcome[Result]], None]


class RoleStopped(Exception):
    """The role ends without a result. The message says why."""
