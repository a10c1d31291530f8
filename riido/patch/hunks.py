"""One hunk of a patch: where it ends, whatever its header counts, and what its two sides hold."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from riido.patch import limits

_EDIT = re.compile(rb"(?m)^[-+]")
_NOT_BLANK = re.compile(rb"\S")
# A list's items, a rule and a mail's signature start as an edit does.
_DASHED = re.compile(rb"- \S|-- ?$|---+$")
_PLUSSED = re.compile(rb"\+ [A-Za-z`*]\S* .*[^{}(,;\s]$")
_CONTINUED = re.compile(rb"  +\S| *$")
_INDENTED_BY_ONE = re.compile(rb"\n [A-Za-z`]")
_LONGEST_PROSE = 1 << 16


class Mismatch(Exception):
    """A patch is damaged, or does not fit. The text says how."""


class Budget:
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
    old: bytes
    new: bytes
    old_lines: int
    new_lines: int
    has_context: bool
    ends_in_context: bool


def counted_size(body: bytes, old: int, new: int) -> int | None:
    stream = BytesIO(body)
    while old > 0 or new > 0:
        mark = stream.readline()[:1]
        if not mark:
            return None
        if mark != b"\\":
            old -= mark != b"+"
            new -= mark != b"-"
    return None if old or new else _past_note(body, stream.tell())


def _past_note(body: bytes, at: int) -> int:
    """Git notes a missing line end on a line of its own, which no count includes."""
    return body.index(b"\n", at) + 1 if body.startswith(b"\\", at) else at


def marked_lines(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each line's mark (space, minus or plus), and its text with the ending that it has in the file."""
    mark = text = b""
    for line in BytesIO(body):
        if line.startswith(b"\\"):
            text = text.removesuffix(b"\n")
            continue
        if mark:
            yield mark, text
        # Editors strip the space from a blank line of context.
        mark, text = (b" ", line) if line[0] in b"\r\n" else (line[:1], line[1:])
    if mark:
        yield mark, text


def sides_of(body: bytes) -> Sides:
    old, new = BytesIO(), BytesIO()
    old_lines = new_lines = 0
    mark, has_context = b"", False
    for mark, text in marked_lines(body):
        if mark != b"+":
            old.write(text)
            old_lines += 1
        if mark != b"-":
            new.write(text)
            new_lines += 1
        has_context |= mark == b" "
    return Sides(old.getvalue(), new.getvalue(), old_lines, new_lines, has_context, mark == b" ")


def _bullets(body: bytes, start: int, bullet: re.Pattern[bytes]) -> list[tuple[int, bytes]]:
    """The items, with their offsets, of a list that ends the body and begins at `start` or later."""
    found, end = [], len(body)
    while end > max(start, len(body) - _LONGEST_PROSE):
        at = body.rfind(b"\n", 0, end - 1) + 1
        line = body[at : end - 1].removesuffix(b"\r")
        if bullet.match(line):
            found.append((at, line))
        elif not _CONTINUED.match(line):
            break
        end = at
    return found[::-1]


def _prose_start(hunk: Hunk, text: bytes, budget: Budget) -> int:
    """A line is prose only if it reads as a list's item, and cannot be an edit of this file."""
    body, first_edit = hunk.body, _EDIT.search(hunk.body)
    if not (hunk.is_last and first_edit):
        return len(body)
    start = max(hunk.counted or 0, first_edit.end())
    for at, line in _bullets(body, start, _DASHED):
        budget.spend(len(text))
        if b"\n%s\n" % line[1:] not in text:
            return at
    for at, _ in _bullets(body, start, _PLUSSED)[:1]:
        follows_edit = _EDIT.match(body, body.rfind(b"\n", 0, at - 1) + 1)
        if not follows_edit and not _INDENTED_BY_ONE.search(text) and b"\n+ " not in b"\n" + body[:at]:
            return at
    return len(body)


def with_plain_ends(text: bytes) -> bytes:
    """Every line ends in LF, and one more comes first, so that a search can ask for whole lines."""
    text = text.replace(b"\r\n", b"\n")
    if text and not text.endswith(b"\n"):
        return b"\n%s\n" % text.removesuffix(b"\r")
    return b"\n" + text


def true_body(hunk: Hunk, text: bytes, budget: Budget) -> bytes:
    """The hunk without the blank lines and prose after it. `text` is its file, `with_plain_ends`."""
    if hunk.counted == len(hunk.body):
        return hunk.body
    body = hunk.body[: _prose_start(hunk, text, budget)]
    sure = hunk.counted or 0
    if not _NOT_BLANK.search(body, sure):
        return body[:sure]
    body = body[: body.index(b"\n", len(body.rstrip(b"\r\n"))) + 1]
    if _EDIT.search(body, sure) or not sure:
        return body
    # What is left is context that the header failed to count, or an indented paragraph.
    budget.spend(len(text))
    return body if with_plain_ends(sides_of(body).old) in text else body[:sure]
