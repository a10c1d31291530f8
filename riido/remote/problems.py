"""riido's errors as they cross the network."""

from typing import Literal

from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.text import printable
from riido.remote.messages import Problem
from riido.verify.service import BadPatch

_KINDS: dict[Literal["candidate", "request", "environment"], type[RiidoError]] = {
    "candidate": BadPatch,
    "request": Refusal,
    "environment": Unavailable,
}


def problem_of(error: RiidoError) -> Problem:
    cause = next(cause for cause, kind in _KINDS.items() if isinstance(error, kind))
    return Problem(
        code=error.code, message=printable(error.message), remedy=printable(error.remedy), cause=cause
    )


def error_of(problem: Problem) -> RiidoError:
    return _KINDS[problem.cause](problem.code, problem.message, problem.remedy)
