"""One hunk of a patch: what its header counts, and what its two sides hold."""

from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from riido.patch import limits


class PatchMismatch(Exception):
    """A patch is damaged, or does not fit. The text says how."""


class SearchBudget:
    """Counts the search for one patch's hunks, which could otherwise cost hunks times lines."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, size: int) -> None:
        self._spent += size
        limits.SEARCHED_BYTES.check(self._spent, "the patch")


class Hunk(NamedTuple):
    # Its header's line in the patch.
    line: int
    # As the header states them. None if it has no numbers.
    old_start: int | None
    new_start: int
    # All the marked or blank lines that follow the header.
    body: bytes
    # The size of the part that the header's counts describe. None if they describe no part.
    counted: int | None
    # Whether no hunk follows at once, so that prose may.
    is_last: bool


class Sides(NamedTuple):
    """A hunk's lines before and after it is applied."""

    old: bytes
    new: bytes
    old_lines: int
    new_lines: int
    has_context: bool
    ends_in_context: bool


def counted_size(body: bytes, old: int, new: int) -> int | None:
    """The size of the body's start that has exactly so many old and new lines. None if no start has."""
    stream = BytesIO(body)
    while old > 0 or new > 0:
        mark = stream.readline()[:1]
        if not mark:
            return None
        if mark == b"+":
            new -= 1
        elif mark == b"-":
            old -= 1
        elif mark != b"\\":
            old -= 1
            new -= 1
    if old < 0 or new < 0:
        return None
    # Git notes a missing line end on a line of its own, which no count includes.
    if body.startswith(b"\\", stream.tell()):
        stream.readline()
    return stream.tell()


def marked_lines(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each line's mark (space, minus or plus), and its text with the ending that it has in the file."""
    # A line is held back until the next, which may be the note that it has no end.
    mark = text = b""
    for line in BytesIO(body):
        if line.startswith(b"\\"):
            text = text.removesuffix(b"\n")
            continue
        if mark:
            yield mark, text
        if line[0] in b"\r\n":
            # Editors strip the space from a blank line of context.
            mark, text = b" ", line
        else:
            mark, text = line[:1], line[1:]
    if mark:
        yield mark, text


def sides_of(body: bytes) -> Sides:
    old, new = BytesIO(), BytesIO()
    old_lines = new_lines = 0
    has_context = False
    mark = b""
    for mark, text in marked_lines(body):
        if mark != b"+":
            old.write(text)
            old_lines += 1
        if mark != b"-":
            new.write(text)
            new_lines += 1
        if mark == b" ":
            has_context = True
    ends_in_context = mark == b" "
    return Sides(old.getvalue(), new.getvalue(), old_lines, new_lines, has_context, ends_in_context)
