"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from riido.core.text import printable

_MARKUP = re.compile(
    r"""
      [\\`*\[\]<>|&~#$!@]
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore, unless it is inside a word.
    """,
    re.VERBOSE,
)


def escaped(text: str) -> str:
    one_line = " ".join(printable(text).split())
    return _MARKUP.sub(r"\\\g<0>", one_line)


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(escaped(cell) for cell in cells) + " |"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [_table_line(cells) for cells in (header, ["---" for _ in header], *rows)]
