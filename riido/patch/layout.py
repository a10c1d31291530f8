"""Search a file for a hunk's old lines, around the hunks that already have their places."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from riido.patch.hunks import Hunk, SearchBudget, Sides
from riido.patch.lines import NumberedText

# What a step in Python costs, as bytes that a search would cover in that time.
_MATCH_COST = 1024
_SHIFT_COST = 32
_REST_OF_LINE = re.compile(rb"[ \t\r]*(?:\n|\Z)")


class PlacedHunk(NamedTuple):
    # It replaces the original's lines from `start` to before `end`.
    start: int
    end: int
    hunk: Hunk
    sides: Sides


class HunkLayout:
    """The hunks placed so far. A `line` counts in the original, a `row` in the file as they leave it."""

    def __init__(self, text: NumberedText, budget: SearchBudget) -> None:
        self.text = text
        self._budget = budget
        # In the order of the file.
        self.placed: list[PlacedHunk] = []
        # How many lines the hunks before each index have added.
        self._shifts = [0]

    @property
    def rows(self) -> int:
        return self.text.lines + self._shifts[-1]

    def _hunks_before(self, line: int) -> int:
        return bisect_right(self.placed, line, key=lambda each: each.end)

    def _first_row(self, index: int) -> int:
        return self.placed[index].start + self._shifts[index]

    def row(self, line: int) -> int:
        return line + self._shifts[self._hunks_before(line)]

    def line(self, row: int) -> int:
        """The first line at or after the row that no hunk has taken."""
        started = bisect_right(range(len(self.placed)), row, key=self._first_row)
        first_free = self.placed[started - 1].end if started else 0
        return max(row - self._shifts[started], first_free)

    def add(self, line: int, hunk: Hunk, sides: Sides) -> None:
        at = self._hunks_before(line)
        self._budget.spend(_SHIFT_COST * (len(self.placed) - at))
        self.placed.insert(at, PlacedHunk(line, line + sides.old_lines, hunk, sides))
        growth = sides.new_lines - sides.old_lines
        self._shifts[at + 1 :] = [shift + growth for shift in self._shifts[at:]]

    def fits(self, line: int, sides: Sides) -> bool:
        """The old lines are there, and no other hunk has any of them."""
        self._budget.spend(_MATCH_COST + len(sides.old))
        end = line + sides.old_lines
        if end > self.text.lines:
            return False
        following = self._hunks_before(line)
        if following < len(self.placed) and self.placed[following].start < end:
            return False
        offset = self.text.offset(line)
        if not self.text.data.startswith(sides.old, offset):
            return False
        if sides.old.endswith(b"\n") or not sides.old:
            return True
        # Git lets a last line that has no end match one that has.
        return bool(_REST_OF_LINE.match(self.text.data, offset + len(sides.old)))

    def at_row(self, row: int, sides: Sides) -> int | None:
        """The line of this very row, if the hunk fits there."""
        line = self.line(row)
        if row >= 0 and self.row(line) == row and self.fits(line, sides):
            return line
        return None

    def at_end(self, sides: Sides) -> int | None:
        """The line from which the hunk's old lines end the file, to the last byte."""
        line = self.at_row(self.rows - sides.old_lines, sides)
        if line is None or len(self.text.between(line, line + sides.old_lines)) != len(sides.old):
            return None
        return line

    def matches(self, first: int, last: int, old: bytes, *, backward: bool = False) -> Iterator[int]:
        """The lines from `first` to before `last` where the text starts."""
        if len(old) >= len(self.text.data):
            return
        wanted = b"\n" + old
        start = self.text.offset(first) - 1
        window = self.text.data[start : self.text.offset(last) + len(old) - 1]
        self._budget.spend(len(window))
        if backward:
            # Unlike `find`, `rfind` can take time in proportion to both lengths multiplied.
            wanted = wanted[::-1]
            window = window[::-1]
        at = window.find(wanted)
        while at >= 0:
            line_end = len(window) - at - len(wanted) if backward else at
            yield self.text.line(start + line_end + 1)
            at = window.find(wanted, at + 1)

    def _first_fit(self, lines: Iterator[int], sides: Sides) -> int | None:
        for line in lines:
            if self.fits(line, sides):
                return line
        return None

    def nearest(self, row: int, sides: Sides) -> int | None:
        """The line nearest to a row where the hunk fits. Of two that are as near, Git takes the later."""
        row = min(max(row, 0), self.rows)
        exact = self.at_row(row, sides)
        if exact is not None:
            return exact

        def distance(line: int) -> int:
            return abs(self.row(line) - row)

        here = self.line(row)
        reach = 1
        # Widening the search keeps its cost in step with the distance.
        while reach <= self.rows:
            reach *= 4
            after = self.matches(here, self.line(row + reach) + 1, sides.old)
            before = self.matches(self.line(row - reach), here, sides.old, backward=True)
            later = self._first_fit(after, sides)
            earlier = self._first_fit(before, sides)
            found = [line for line in (later, earlier) if line is not None and distance(line) <= reach]
            if found:
                return min(found, key=distance)
        return None
