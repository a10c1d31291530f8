"""How long work tells its caller how far it is."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Called after each step.
Advance = Callable[[], None]
# Given a label and the number of steps, it yields an `Advance` for as long as that work lasts.
Progress = Callable[[str, int], AbstractContextManager[Advance]]
# Given a line for a person to read.
Note = Callable[[str], None]

# Whoever wants to show what a slow piece of work is doing gives this logger a handler.
STAGES = logging.getLogger("riido.stages")


def stage(doing: str) -> None:
    """Say what the work turns to now, as in "building the reference"."""
    STAGES.debug("%s", doing)


def ignore_step() -> None:
    """The `Advance` of a caller that shows nothing."""


def ignore_note(line: str) -> None:
    """The `Note` of a caller that shows nothing."""


def no_progress(label: str, total: int) -> AbstractContextManager[Advance]:
    """The `Progress` of a caller that shows nothing."""
    return nullcontext(ignore_step)
