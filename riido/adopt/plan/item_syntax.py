"""The ways in which a plan can write an item: as a checkbox, a heading or a table's row."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from riido.adopt.plan import verify_syntax
from riido.adopt.plan.items import ID, PlanItem

# Other than in capitals, an id must be set apart: "Python3 support" and "v2.0 notes" have none.
_LEADING_ID = re.compile(rf"[\[(]?({ID}(?![-_]\w)|(?i:{ID})(?=:|$))[\])]?[\s:.\u2013\u2014-]*")
_BOX = re.compile(r"\[([ xX\xa0]?)\](?![(\[])\s*")
_BULLETED_BOX = re.compile(rf"\s*(?:[-*+]|[0-9]{{1,9}}[.)])\s*{_BOX.pattern}")
# What people put in a `verify` column when there is no command.
_NO_COMMAND = ("", "-", "\u2013", "\u2014", "n/a", "none")
_TITLE_CHARACTERS = 300
_INLINE = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


class _LineSpan(NamedTuple):
    start: int
    end: int


def _span(block: Token) -> _LineSpan:
    """Every token that opens a block has a map of its lines."""
    start, end = block.map or (0, 0)
    return _LineSpan(start, end)


def _without_markup(markdown: str) -> str:
    parts = _INLINE.parseInline(markdown[:_TITLE_CHARACTERS])[0].children or []
    text = "".join(part.content for part in parts)
    return " ".join(text.split())


def _is_ticked(box: re.Match[str]) -> bool:
    return box[1] in ("x", "X")


def _item(content: str, span: _LineSpan) -> PlanItem | None:
    """The item that this text opens, if it starts with a box or an id. With no id, its `id` is empty."""
    opening = content.partition("\n")[0].strip()
    box = _BOX.match(opening)
    after_box = opening[box.end() :] if box else opening
    marked_title, commands = verify_syntax.split_trailing(after_box)
    title = _without_markup(marked_title)
    if named := _LEADING_ID.match(title):
        name, title = named[1], title[named.end() :]
    elif box:
        name = ""
    else:
        return None
    ticked = box is not None and _is_ticked(box)
    return PlanItem(name, title, ticked, span.start, span.end, opening, commands=commands)


def _checkbox(tokens: list[Token], at: int) -> PlanItem | None:
    """The list item that opens at `at`, if it starts with a box."""
    if tokens[at + 1].type != "paragraph_open":
        return None
    text = tokens[at + 2]
    if not _BOX.match(text.content.lstrip()):
        return None
    return _item(text.content, _LineSpan(_span(text).start, _span(tokens[at]).end))


def _row(cells: list[str], header: list[str], span: _LineSpan) -> PlanItem | None:
    """The first cell with words opens the item. Its boxes may stand in any cell."""
    words, commands, ticks = [], [], []
    for cell, column in zip(cells, header, strict=True):
        if box := _BOX.match(cell):
            ticks.append(_is_ticked(box))
        command = verify_syntax.labelled_command(cell)
        if command is not None:
            commands.append(command)
        elif column == "verify":
            if cell.lower() not in _NO_COMMAND:
                commands.append(verify_syntax.command_in(cell))
        elif cell and not _BOX.fullmatch(cell):
            words.append(cell)
    if not words:
        return None
    item = _item(words[0], span)
    if item is None and ticks:
        item = _item(f"[ ] {words[0]}", span)
    if item is None:
        return None
    if not item.title and len(words) > 1:
        item.title = _without_markup(words[1])
    item.ticked = bool(ticks) and all(ticks)
    item.commands += commands
    return item


def _table_rows(tokens: list[Token], at: int) -> Iterator[PlanItem]:
    """The items of the table that opens at `at`."""
    rows: list[tuple[_LineSpan, list[str]]] = []
    cells: list[str] = []
    while tokens[at].type != "table_close":
        if tokens[at].type == "tr_open":
            cells = []
            rows.append((_span(tokens[at]), cells))
        elif tokens[at].type == "inline":
            cells.append(tokens[at].content)
        at += 1
    (_, titles), *body = rows
    header = [_without_markup(title).lower().rstrip(":") for title in titles]
    for span, cells in body:
        if item := _row(cells, header, span):
            yield item


def _is_ruled_off(opening: Token, text: Token) -> bool:
    """Whether this is a `verify:` line with a rule below it, which Markdown takes for a heading."""
    if opening.markup != "-" or _item(text.content, _span(opening)):
        return False
    return any(verify_syntax.labelled_command(line) is not None for line in text.content.split("\n"))


class _Headings:
    """Headings in the order of the plan. At its top level, each ends the sections of its rank and below."""

    def __init__(self, line_count: int) -> None:
        self._line_count = line_count
        # Each with its tag, from "h1" to "h6".
        self._open_sections: list[tuple[str, PlanItem]] = []

    def _end_sections(self, heading: Token) -> None:
        while self._open_sections:
            tag, section = self._open_sections[-1]
            if tag < heading.tag:
                return
            section.end = _span(heading).start
            self._open_sections.pop()

    def read(self, tokens: list[Token], at: int, outermost: Token) -> PlanItem | None:
        """The item of the heading that opens at `at`, within the block `outermost`."""
        before, heading, text = tokens[at - 1], tokens[at], tokens[at + 1]
        if _is_ruled_off(heading, text):
            return None
        if heading.level == 0:
            self._end_sections(heading)
        item = _item(text.content, _span(heading))
        if item is None:
            return None
        item.underlined = heading.markup in ("=", "-")
        if heading.level == 0:
            item.end = self._line_count
            self._open_sections.append((heading.tag, item))
        elif before.type == "list_item_open":
            item.end = _span(before).end
        elif before.type == "blockquote_open":
            item.end = _span(outermost).end
        return item


def find_items(tokens: list[Token], line_count: int) -> list[PlanItem]:
    """In the order of the plan, so each comes after the item around it."""
    headings = _Headings(line_count)
    found: list[PlanItem | None] = []
    for at, token in enumerate(tokens):
        if token.level == 0:
            outermost = token
        if token.type == "heading_open":
            found.append(headings.read(tokens, at, outermost))
        elif token.type == "list_item_open":
            found.append(_checkbox(tokens, at))
        elif token.type == "table_open":
            found += _table_rows(tokens, at)
    return [item for item in found if item]


def missed_boxes(tokens: list[Token]) -> Iterator[int]:
    """The lines, from 1, of bullets that opened no list item: `-[ ]`, or with a no-break space."""
    for token in tokens:
        if token.type == "inline" and token.map:
            for number, line in enumerate(token.content.split("\n"), token.map[0] + 1):
                if _BULLETED_BOX.match(line):
                    yield number
