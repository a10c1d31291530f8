"""Tell where a hunk truly ends, when its header miscounts or prose follows it."""

import re
from typing import NamedTuple

from riido.patch.hunks import Hunk, SearchBudget, sides_of
from riido.patch.lines import with_plain_ends

_EDIT = re.compile(rb"(?m)^[-+]")
_NOT_BLANK = re.compile(rb"\S")
# A list's items, a rule and a mail's signature start as an edit does.
_DASHED = re.compile(rb"- \S|-- ?$|---+$")
_PLUSSED = re.compile(rb"\+ [A-Za-z`*]\S* .*[^{}(,;\s]$")
_CONTINUED = re.compile(rb"  +\S| *$")
_INDENTED_BY_ONE = re.compile(rb"\n [A-Za-z`]")
_LONGEST_PROSE = 1 << 16


class _Bullet(NamedTuple):
    offset: int
    line: bytes


def _bullets(body: bytes, start: int, bullet: re.Pattern[bytes]) -> list[_Bullet]:
    """The items of a list that ends the body and begins at `start` or later."""
    found = []
    earliest = max(start, len(body) - _LONGEST_PROSE)
    end = len(body)
    while end > earliest:
        at = body.rfind(b"\n", 0, end - 1) + 1
        line = body[at : end - 1].removesuffix(b"\r")
        if bullet.match(line):
            found.append(_Bullet(at, line))
        elif not _CONTINUED.match(line):
            break
        end = at
    return found[::-1]


def _may_be_addition(body: bytes, at: int, text: bytes) -> bool:
    """Whether the item at this offset, which starts with `+ `, could add a line indented by one space."""
    previous_line = body.rfind(b"\n", 0, at - 1) + 1
    if _EDIT.match(body, previous_line) or _INDENTED_BY_ONE.search(text):
        return True
    # An earlier line of the hunk adds such a line.
    return b"\n+ " in b"\n" + body[:at]


def _prose_start(hunk: Hunk, text: bytes, budget: SearchBudget) -> int:
    """A line is prose only if it reads as a list's item, and cannot be an edit of this file."""
    body = hunk.body
    first_edit = _EDIT.search(body)
    if not (hunk.is_last and first_edit):
        return len(body)
    start = max(hunk.counted or 0, first_edit.end())
    for item in _bullets(body, start, _DASHED):
        budget.spend(len(text))
        deleted_line = b"\n%s\n" % item.line[1:]
        if deleted_line not in text:
            return item.offset
    plussed = _bullets(body, start, _PLUSSED)
    if plussed and not _may_be_addition(body, plussed[0].offset, text):
        return plussed[0].offset
    return len(body)


def true_body(hunk: Hunk, text: bytes, budget: SearchBudget) -> bytes:
    """The hunk without the blank lines and prose after it. `text` is its file, `with_plain_ends`."""
    if hunk.counted == len(hunk.body):
        return hunk.body
    body = hunk.body[: _prose_start(hunk, text, budget)]
    counted = hunk.counted or 0
    if not _NOT_BLANK.search(body, counted):
        return body[:counted]
    last_line_end = body.index(b"\n", len(body.rstrip(b"\r\n")))
    body = body[: last_line_end + 1]
    if _EDIT.search(body, counted) or not counted:
        return body
    # What is left is context that the header failed to count, or an indented paragraph.
    budget.spend(len(text))
    is_context = with_plain_ends(sides_of(body).old) in text
    return body if is_context else body[:counted]
