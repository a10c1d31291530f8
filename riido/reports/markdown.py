"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from riido.core.text import printable

_MARKUP = re.compile(
    r"""
      [\\`*\[\]<>|&~#$!@]
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore, unless it is inside a word.
    | :(?=//) | (?<=[wW]{3})\.    # What would make an address a link.
    """,
    re.VERBOSE,
)


def escaped(text: str) -> str:
    one_line = " ".join(printable(text).split())
    return _MARKUP.sub(r"\\\g<0>", one_line)


def code_block(text: str, language: str = "text") -> list[str]:
    """Its fence is longer than any run of backticks in the text, so nothing there can end it."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + language, printable(text), fence]


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(escaped(cell) for cell in cells) + " |"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [_table_line(cells) for cells in (header, ["---" for _ in header], *rows)]
