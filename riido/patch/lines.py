"""A file's lines by number, with no object for each."""

from bisect import bisect_left
from itertools import accumulate

from riido.core.text import with_lf

_BLOCK = 512


def with_plain_ends(text: bytes) -> bytes:
    """Every line ends in LF, and one more comes first, so that a search can ask for whole lines."""
    text = with_lf(text)
    if text and not text.endswith(b"\n"):
        return b"\n%s\n" % text.removesuffix(b"\r")
    return b"\n" + text


class NumberedText:
    """Lines count from 0. `data` has a line end before the first line."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        counts = (data.count(b"\n", at, at + _BLOCK) for at in range(0, len(data), _BLOCK))
        # How many line ends come before each block.
        self._ends_before = [0, *accumulate(counts)]
        # Each line end starts a line, but for one that ends the text.
        self.lines = self._ends_before[-1]
        if data.endswith(b"\n"):
            self.lines -= 1

    def offset(self, line: int) -> int:
        """Where a line starts."""
        if line >= self.lines:
            return len(self.data)
        ends_before_line = line + 1
        block = bisect_left(self._ends_before, ends_before_line) - 1
        piece = self.data[block * _BLOCK : (block + 1) * _BLOCK]
        rest = piece.split(b"\n", ends_before_line - self._ends_before[block])[-1]
        return block * _BLOCK + len(piece) - len(rest)

    def line(self, offset: int) -> int:
        """The line that holds an offset."""
        block = offset // _BLOCK
        return self._ends_before[block] + self.data.count(b"\n", block * _BLOCK, offset) - 1

    def between(self, start: int, end: int) -> memoryview:
        """The lines from `start` to before `end`."""
        return memoryview(self.data)[self.offset(start) : self.offset(end)]
