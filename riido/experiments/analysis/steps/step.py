"""A step, and the lines of JSON that an agent program tells of its steps in."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeVar

from riido.core import records
from riido.core.records import ForeignRecord

Event = TypeVar("Event", bound=ForeignRecord)
StepKind = Literal["message", "reasoning", "command", "edit", "tool", "error", "output"]
UNFINISHED = "did not finish"
FAILED = "failed"

_OBJECT_LINE = re.compile(rb'^\{".{8,}\n?', re.MULTILINE)


class Step(NamedTuple):
    """Its texts are the agent's: whole, and with whatever secrets they hold."""

    kind: StepKind
    # The command, the file or the tool.
    subject: str = ""
    # What was said, printed or changed.
    text: str = ""
    # How it went wrong, such as `exit 2`.
    fault: str = ""


def plain_output(output: bytes, subject: str = "") -> Iterator[Step]:
    if output and not output.isspace():
        yield Step("output", subject, output.decode(errors="replace"))


def events_and_output(output: bytes, kind: type[Event]) -> Iterator[Event | Step]:
    """What is no event, such as a line that a kill cut short, is given as plain output and never lost."""
    read = 0
    for line in _OBJECT_LINE.finditer(output):
        try:
            event = kind.model_validate_json(line[0])
        except records.Invalid:
            continue
        yield from plain_output(output[read : line.start()])
        yield event
        read = line.end()
    yield from plain_output(output[read:])
