"""Pick the JSON lines of one kind out of a program's output, which is untrusted.

Python's own parser reads them. pydantic's stops at 200 levels of nesting, so a deep input to a tool would
hide the event around it.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import NoReturn, TypeVar

from riido.core.records import ForeignRecord

Event = TypeVar("Event", bound=ForeignRecord)

_ESCAPE = re.compile(
    rb"""
      \\u[dD][89abAB]..\\u[dD][c-fC-F]  # A whole surrogate pair.
    | \\u(?P<lone>[dD][89a-fA-F])
    | \\.
    """,
    re.VERBOSE,
)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


def _integer(digits: str) -> float:
    """One that is too long for Python spoils its line only if a field takes it."""
    try:
        return int(digits)
    except ValueError:
        return math.inf


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=_integer)


def _parse(line: bytes, kind: type[Event]) -> Event:
    event = kind.model_validate(_DECODER.decode(line.decode(errors="surrogateescape")))
    if any(escape["lone"] for escape in _ESCAPE.finditer(line)):
        raise ValueError("half of a surrogate pair is no character")
    _require_storable(event)
    return event


def _require_storable(event: ForeignRecord) -> None:
    """Bytes that are not UTF-8, and endless numbers, may stand only in the keys that riido ignores."""
    json.dumps(event.model_dump(), ensure_ascii=False, allow_nan=False).encode()


def read_events(output: bytes, kind: type[Event]) -> Iterator[Event]:
    """Pass over every other line: programs print plain text too, and a kill cuts the last line short."""
    for line in output.split(b"\n"):
        try:
            event = _parse(line, kind)
        except (ValueError, RecursionError):
            continue
        yield event


def last_event(output: bytes, kind: type[Event]) -> Event | None:
    last = None
    for event in read_events(output, kind):
        last = event
    return last
