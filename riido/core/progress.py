"""How long work tells its caller how far it is."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Called after each step.
Advance = Callable[[], None]
# Given a label and the number of steps, it yields an `Advance` for as long as that work lasts.
Progress = Callable[[str, int], AbstractContextManager[Advance]]


def ignore_step() -> None:
    """The `Advance` of a caller that shows nothing."""


def no_progress(label: str, total: int) -> AbstractContextManager[Advance]:
    """The `Progress` of a caller that shows nothing."""
    return nullcontext(ignore_step)
