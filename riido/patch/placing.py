"""Find where a file's hunks belong, and apply them. Context must match: there is no fuzz.

Git's rules come first, so a patch that `git apply` takes gives the same bytes. Only where they
find no place are line ends overlooked, and a hunk allowed away from the file's start or end.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from hashlib import sha1, sha256
from io import BytesIO
from itertools import accumulate
from typing import NamedTuple

from riido.patch.hunks import (
    Budget,
    Hunk,
    Mismatch,
    Sides,
    marked_lines,
    sides_of,
    true_body,
    with_plain_ends,
)

_BLOCK = 512
# What a step in Python costs, as bytes that a search would cover in that time.
_MATCH_COST, _SHIFT_COST = 1024, 32
_REST_OF_LINE = re.compile(rb"[ \t\r]*(?:\n|\Z)")


class _Text:
    """Lines by number, from 0, with no object for each. `data` has a line end before the first line."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        counts = (data.count(b"\n", at, at + _BLOCK) for at in range(0, len(data), _BLOCK))
        self._ends_before = [0, *accumulate(counts)]
        self.lines = self._ends_before[-1] - data.endswith(b"\n")

    def offset(self, line: int) -> int:
        if line >= self.lines:
            return len(self.data)
        block = bisect_left(self._ends_before, line + 1) - 1
        piece = self.data[block * _BLOCK : (block + 1) * _BLOCK]
        rest = piece.split(b"\n", line + 1 - self._ends_before[block])[-1]
        return block * _BLOCK + len(piece) - len(rest)

    def line(self, offset: int) -> int:
        block = offset // _BLOCK
        return self._ends_before[block] + self.data.count(b"\n", block * _BLOCK, offset) - 1

    def between(self, start: int, end: int) -> memoryview:
        return memoryview(self.data)[self.offset(start) : self.offset(end)]


class _Placed(NamedTuple):
    start: int
    end: int
    hunk: Hunk
    sides: Sides


class _Layout:
    """The hunks placed so far. A `line` counts in the original, a `row` in the file as they leave it."""

    def __init__(self, text: _Text, budget: Budget) -> None:
        self.text, self._budget = text, budget
        self.placed: list[_Placed] = []
        # How many lines the hunks before each index have added.
        self._shifts = [0]

    @property
    def rows(self) -> int:
        return self.text.lines + self._shifts[-1]

    def row(self, line: int) -> int:
        return line + self._shifts[bisect_right(self.placed, line, key=lambda each: each.end)]

    def line(self, row: int) -> int:
        """The first line at or after the row that no hunk has taken."""
        count = bisect_right(
            range(len(self.placed)), row, key=lambda at: self.placed[at].start + self._shifts[at]
        )
        return max(row - self._shifts[count], self.placed[count - 1].end if count else 0)

    def add(self, line: int, hunk: Hunk, sides: Sides) -> None:
        at = bisect_right(self.placed, line, key=lambda each: each.end)
        self._budget.spend(_SHIFT_COST * (len(self.placed) - at))
        self.placed.insert(at, _Placed(line, line + sides.old_lines, hunk, sides))
        growth = sides.new_lines - sides.old_lines
        self._shifts[at + 1 :] = [shift + growth for shift in self._shifts[at:]]

    def fits(self, line: int, sides: Sides) -> bool:
        """The old lines are there, and no other hunk has any of them."""
        self._budget.spend(_MATCH_COST + len(sides.old))
        end, following = line + sides.old_lines, bisect_right(self.placed, line, key=lambda each: each.end)
        if end > self.text.lines or (following < len(self.placed) and self.placed[following].start < end):
            return False
        data, offset = self.text.data, self.text.offset(line)
        if not data.startswith(sides.old, offset):
            return False
        if sides.old.endswith(b"\n") or not sides.old:
            return True
        # Git lets a last line that has no end match one that has.
        return bool(_REST_OF_LINE.match(data, offset + len(sides.old)))

    def at_row(self, row: int, sides: Sides) -> int | None:
        line = self.line(row)
        return line if row >= 0 and self.row(line) == row and self.fits(line, sides) else None

    def at_end(self, sides: Sides) -> int | None:
        line = self.at_row(self.rows - sides.old_lines, sides)
        if line is None or len(self.text.between(line, line + sides.old_lines)) != len(sides.old):
            return None
        return line

    def matches(self, first: int, last: int, old: bytes, *, backward: bool = False) -> Iterator[int]:
        """The lines from `first` to before `last` where the text starts."""
        if len(old) >= len(self.text.data):
            return
        wanted, start = b"\n" + old, self.text.offset(first) - 1
        window = self.text.data[start : self.text.offset(last) + len(old) - 1]
        self._budget.spend(len(window))
        if backward:
            # Unlike `find`, `rfind` can take time in proportion to both lengths multiplied.
            wanted, window = wanted[::-1], window[::-1]
        at = window.find(wanted)
        while at >= 0:
            yield self.text.line(start + 1 + (len(window) - at - len(wanted) if backward else at))
            at = window.find(wanted, at + 1)

    def nearest(self, row: int, sides: Sides) -> int | None:
        """Of two places that are as near, Git takes the later."""
        row = min(max(row, 0), self.rows)
        if (exact := self.at_row(row, sides)) is not None:
            return exact
        here, reach = self.line(row), 1
        # Widening the search keeps its cost in step with the distance.
        while reach <= self.rows:
            reach *= 4
            later = self.matches(here, self.line(row + reach) + 1, sides.old)
            earlier = self.matches(self.line(row - reach), here, sides.old, backward=True)
            firsts = (next((at for at in side if self.fits(at, sides)), None) for side in (later, earlier))
            distances = {line: abs(self.row(line) - row) for line in firsts if line is not None}
            if distances and min(distances.values()) <= reach:
                return min(distances, key=distances.__getitem__)
        return None


def _git_line(layout: _Layout, hunk: Hunk, sides: Sides) -> int | None:
    is_at_start = hunk.old_start in (0, 1)
    if sides.ends_in_context:
        return layout.at_row(0, sides) if is_at_start else layout.nearest(hunk.new_start - 1, sides)
    return None if is_at_start and layout.rows != sides.old_lines else layout.at_end(sides)


def _as_git_does(text: _Text, hunks: Sequence[tuple[Hunk, Sides]], budget: Budget) -> bytes | None:
    layout = _Layout(text, budget)
    for hunk, sides in hunks:
        line = _git_line(layout, hunk, sides)
        if line is None:
            return None
        layout.add(line, hunk, sides)
    result, done = BytesIO(), 0
    for placed in layout.placed:
        result.write(text.between(done, placed.start))
        result.write(placed.sides.new)
        done = placed.end
    result.write(text.between(done, text.lines))
    return result.getvalue()


def _only_line(layout: _Layout, hunk: Hunk, sides: Sides) -> int | None:
    unnumbered = f"the hunk at line {hunk.line} of the patch has no line numbers"
    if not sides.old:
        if layout.text.lines:
            raise Mismatch(f"{unnumbered} and no context")
        return 0
    found = layout.matches(0, layout.text.lines, sides.old)
    first, second = next(found, None), next(found, None)
    if first is not None and second is not None:
        places = f"lines {first + 1} and {second + 1}"
        raise Mismatch(f"{unnumbered}, and is ambiguous: it matches at {places}. Give it more context")
    return first if first is not None and layout.fits(first, sides) else None


def _likeliest_line(layout: _Layout, line: int, sides: Sides, *, may_end_file: bool) -> int | None:
    if line == 0 and layout.fits(0, sides):
        return 0
    if may_end_file and not sides.ends_in_context and (last := layout.at_end(sides)) is not None:
        return last
    if not sides.old:
        line = min(line, layout.text.lines)
        return line if layout.fits(line, sides) else None
    return layout.nearest(layout.row(line), sides)


def _place_leniently(plain: _Text, hunks: Sequence[tuple[Hunk, Sides]], budget: Budget) -> list[_Placed]:
    layout, drift = _Layout(plain, budget), 0
    has_context = any(sides.has_context for _, sides in hunks)
    for hunk, exact in hunks:
        sides = exact._replace(old=with_plain_ends(exact.old)[1:])
        if hunk.old_start is None:
            line = _only_line(layout, hunk, sides)
        else:
            # A hunk with no old lines names the line before it.
            stated = hunk.old_start - 1 if sides.old else hunk.old_start
            line = _likeliest_line(layout, max(stated + drift, 0), sides, may_end_file=has_context)
            drift = drift if line is None else line - stated
        if line is None:
            place = (
                f"at line {hunk.line} of the patch"
                if hunk.old_start is None
                else f"for line {hunk.old_start}"
            )
            raise Mismatch(f"the hunk {place} does not match")
        layout.add(line, hunk, sides)
    return layout.placed


def _pieces(text: _Text, placed: Sequence[_Placed]) -> Iterator[bytes | memoryview]:
    """The patched file, in which context keeps the line ends that the original has."""
    original, done = BytesIO(text.data), 0
    for each in placed:
        yield text.between(done, each.start)
        original.seek(text.offset(each.start))
        for mark, line in marked_lines(each.hunk.body):
            kept = line if mark == b"+" else original.readline()
            if mark != b"-":
                yield kept
        done = each.end
    yield text.between(done, text.lines)


def _joined(pieces: Iterator[bytes | memoryview]) -> bytes:
    result, is_line_open = BytesIO(), False
    for piece in filter(None, pieces):
        if is_line_open:
            result.write(b"\n")
        result.write(piece)
        is_line_open = piece[-1:] != b"\n"
    return result.getvalue()


def _is_blob(data: bytes, name: str) -> bool:
    blob = b"blob %d\0%s" % (len(data), data)
    return any(digest(blob, usedforsecurity=False).hexdigest().startswith(name) for digest in (sha1, sha256))


def _follows_git(original: bytes, hunks: Sequence[tuple[Hunk, Sides]], old_blob: str) -> bool:
    if any(hunk.old_start is None for hunk, _ in hunks):
        return False
    if any(sides.has_context for _, sides in hunks):
        return True
    # Git moves an insertion without context to the end, even one that `git diff -U0` made of this very file.
    is_counted = all(hunk.counted == len(hunk.body) for hunk, _ in hunks)
    return is_counted and not (old_blob and _is_blob(original, old_blob))


def _with_crlf(sides: Sides) -> Sides:
    return sides._replace(old=sides.old.replace(b"\n", b"\r\n"), new=sides.new.replace(b"\n", b"\r\n"))


def apply_text(
    original: bytes, hunks: Sequence[Hunk], budget: Budget, *, old_blob: str = "", had_crlf: bool = False
) -> bytes:
    """`old_blob` is from the patch's `index` line. `had_crlf` says that all its lines ended in CRLF."""
    text = plain = _Text(b"\n" + original)
    if b"\r" in original or not text.data.endswith(b"\n"):
        plain = _Text(with_plain_ends(original))
    trimmed = (hunk._replace(body=true_body(hunk, plain.data, budget)) for hunk in hunks)
    read = [(hunk, sides_of(hunk.body)) for hunk in trimmed if hunk.body]
    if _follows_git(original, read, old_blob):
        exact = read
        if had_crlf and b"\r\n" in original:
            exact = [(hunk, _with_crlf(sides)) for hunk, sides in read]
        if (result := _as_git_does(text, exact, budget)) is not None:
            return result
    return _joined(_pieces(text, _place_leniently(plain, read, budget)))
