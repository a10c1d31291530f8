"""A Markdown plan as items. Each line belongs to the innermost item around it, or to none."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from riido.adopt import limits
from riido.core.digests import key, sha256

ID = r"[A-Z]{1,20}(?:-[A-Z]{1,20}){0,3}-?[0-9]{1,12}(?:\.[0-9]{1,6}){0,6}[a-z]?(?![^\W_]|[.-][0-9])"
# Other than in capitals, an id must be set apart: "Python3 support" and "v2.0 notes" have none.
_LEADING_ID = re.compile(rf"[\[(]?({ID}(?![-_]\w)|(?i:{ID})(?=:|$))[\])]?[\s:.\u2013\u2014-]*")
_BOX = re.compile(r"\[([ xX\xa0]?)\](?![(\[])\s*")
_BULLETED_BOX = re.compile(rf"\s*(?:[-*+]|[0-9]{{1,9}}[.)])\s*{_BOX.pattern}")
_LABEL = r"[*_]{0,2}verify[*_]{0,2}:(?:\*\*|__|[*_](?=\s))?"
_VERIFY = re.compile(rf"\s*{_LABEL}(.*)", re.IGNORECASE)
# After a title, only what is plainly a command: "riido verify: add a flag" is none.
_TRAILING_VERIFY = re.compile(rf'[\s(]{_LABEL} ?(`.*`|\[".*"\])[).]?$', re.IGNORECASE)
# A command in backticks, and whatever joins it to the next one.
_CODE_SPAN = re.compile(r"(`{1,3})(?!`)(.+?)\1(?!`)(?: *(?:,|;|&&|and\b|then\b)){0,3} *")
_TITLE_CHARACTERS = 300
_DEEPEST = 2 * limits.PLAN_DEPTH.most
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": _DEEPEST + 10}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


@dataclass(eq=False)
class Item:
    id: str
    title: str
    ticked: bool
    # Lines count from 0 here. `start` to `end` takes in the items nested in this one.
    start: int
    end: int
    # The Markdown that opens the item, without its bullet or heading marks.
    opening: str
    underlined: bool = False
    parent: "Item | None" = None
    commands: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    @property
    def digest(self) -> str:
        return sha256(self.text.encode())

    def ancestors(self) -> Iterator["Item"]:
        item = self
        while item.parent:
            yield (item := item.parent)


class Plan(NamedTuple):
    lines: list[str]
    owners: list[Item | None]
    items: list[Item]
    notices: list[str]

    def without(self, dropped: Collection[str]) -> str:
        """The plan less these items. One that has work left inside it stays, as a line that is no item."""
        frames = {outer for item in self.items if item.id not in dropped for outer in item.ancestors()}
        kept = []
        for number, (line, owner) in enumerate(zip(self.lines, self.owners, strict=True)):
            if owner is None or owner.id not in dropped:
                kept.append(line)
            elif owner in frames and number == owner.start:
                kept.append(f"{line.partition(owner.opening)[0]}(dropped) {owner.id} {owner.title}".rstrip())
            elif (owner in frames and (not line.strip() or number == owner.start + owner.underlined)) or (
                number == owner.end - 1 and not line.strip() and kept and kept[-1].strip()
            ):
                kept.append(line)
        return "\n".join(kept)


def _plain(markdown: str) -> str:
    parts = _INLINE.parseInline(markdown[:_TITLE_CHARACTERS])[0].children or []
    return " ".join("".join(part.content for part in parts).split())


def _command(text: str) -> str:
    text = text.strip()
    spans, at = [], 0
    while span := _CODE_SPAN.match(text, at):
        spans.append(span[2].strip())
        at = span.end()
    return " && ".join(spans) or text


def _item(content: str, lines: Sequence[int], *, needs_box: bool = False) -> Item | None:
    opening = content.partition("\n")[0].strip()
    box = _BOX.match(opening)
    rest = opening[box.end() :] if box else opening
    trailing = _TRAILING_VERIFY.search(rest) if len(rest) < 10 * _TITLE_CHARACTERS else None
    title = _plain(rest[: trailing.start()].rstrip(" -\u2013\u2014") if trailing else rest)
    named = _LEADING_ID.match(title)
    if not box and (needs_box or not named):
        return None
    name, title = (named[1], title[named.end() :]) if named else ("", title)
    item = Item(name, title, bool(box and box[1] in ("x", "X")), lines[0], lines[1], opening)
    item.commands += [_command(trailing[1])] if trailing else []
    return item


def _row(cells: list[str], header: list[str], lines: Sequence[int]) -> Item | None:
    boxes = [box for cell in cells if (box := _BOX.match(cell))]
    words, commands = [], []
    for cell, column in zip(cells, header, strict=True):
        if labelled := _VERIFY.match(cell):
            commands.append(_command(labelled[1]))
        elif column == "verify":
            commands += [_command(cell)] * (cell.lower() not in ("", "-", "\u2013", "\u2014", "n/a", "none"))
        elif cell and not _BOX.fullmatch(cell):
            words.append(cell)
    item = _item(words[0], lines) if words else None
    if words and boxes and not item:
        item = _item(f"[ ] {words[0]}", lines)
    if item:
        item.title = item.title or _plain("".join(words[1:2]))
        item.ticked = bool(boxes) and all(box[1] in ("x", "X") for box in boxes)
        item.commands += commands
    return item


def _is_ruled_off(opening: Token, text: Token) -> bool:
    """Whether this is a `verify:` line with a rule below it, which Markdown takes for a heading."""
    first, *rest = text.content.split("\n")
    is_item = bool(_item(first, (0, 0)))
    return opening.markup == "-" and not is_item and any(map(_VERIFY.match, (first, *rest)))


def _find_items(tokens: list[Token], line_count: int) -> Iterator[Item]:
    sections: list[tuple[str, Item]] = []
    cells: list[str] = []
    header: list[str] = []
    row_lines: Sequence[int] = ()
    inside_end = line_count
    for at, token in enumerate(tokens):
        item, lines = None, token.map or []
        if token.level == 0 and lines:
            inside_end = lines[1]
        if token.type == "heading_open" and not _is_ruled_off(token, tokens[at + 1]):
            while token.level == 0 and sections and sections[-1][0] >= token.tag:
                sections.pop()[1].end = lines[0]
            if item := _item(tokens[at + 1].content, lines):
                item.underlined = token.markup in ("=", "-")
                if token.level == 0:
                    item.end = line_count
                    sections.append((token.tag, item))
                elif tokens[at - 1].type == "list_item_open":
                    item.end = (tokens[at - 1].map or lines)[1]
                elif tokens[at - 1].type == "blockquote_open":
                    item.end = inside_end
        elif token.type == "list_item_open" and tokens[at + 1].type == "paragraph_open":
            text = tokens[at + 2]
            item = _item(text.content, ((text.map or lines)[0], lines[1]), needs_box=True)
        elif token.type == "tr_open":
            cells, row_lines = [], lines
        elif token.type in ("th_open", "td_open"):
            cells.append(tokens[at + 1].content)
        elif token.type == "tr_close" and tokens[at - 1].type == "th_close":
            header = [_plain(cell).lower().rstrip(":") for cell in cells]
        elif token.type == "tr_close":
            item = _row(cells, header, row_lines)
        if item:
            yield item


def _verify_lines(tokens: list[Token], lines: list[str]) -> Iterator[tuple[int, str | None]]:
    """Each `verify:` by line, or None if it is indented code. A bare one takes the fence that follows."""
    for at, token in enumerate(tokens):
        if not token.map:
            continue
        if token.type == "tr_open" and (found := _VERIFY.match(lines[token.map[0]])):
            # Right below a table, Markdown reads the line as one more row.
            yield token.map[0] - 1, _command(found[1])
        elif token.type == "code_block" and _VERIFY.match(token.content):
            yield token.map[0], None
        elif token.type == "paragraph_open" or (token.type == "heading_open" and token.markup == "-"):
            following = next((block for block in tokens[at + 3 : at + 4] if block.type == "fence"), None)
            for number, line in enumerate(tokens[at + 1].content.split("\n"), token.map[0]):
                if found := _VERIFY.match(line):
                    yield number, _command(found[1]) or (following.content.strip() if following else "")


def _missed_boxes(tokens: list[Token]) -> Iterator[str]:
    """A bullet that is left in a paragraph's text opened no list item: `-[ ]`, or with a no-break space."""
    for token in tokens:
        if token.type == "inline" and token.map:
            for number, line in enumerate(token.content.split("\n"), token.map[0] + 1):
                if _BULLETED_BOX.match(line):
                    yield f"The checkbox on line {number} is no item; check the spaces around its bullet."


def _name_the_rest(items: list[Item]) -> None:
    """An id from the title outlasts ticking and moving. Equal titles are told apart by what holds them."""
    unnamed = [item for item in items if not item.id]
    titles = Counter(item.title.casefold() for item in unnamed)
    taken, repeats = {item.id for item in items}, Counter[str]()
    for item in unnamed:
        seed = item.title.casefold()
        if titles[seed] > 1 and item.parent:
            seed += f"\n{item.parent.id}"
        while not item.id or item.id in taken:
            item.id = f"AUTO-{int(key(seed, str(repeats[seed])), 16) % 10**8:08}"
            repeats[seed] += 1
        taken.add(item.id)


def parse(text: str, place: object = "the plan") -> Plan:
    lines = re.split(r"\r\n?|\n", text.replace("\0", "\ufffd"))
    tokens = _BLOCKS.parse("\n".join(lines))
    limits.PLAN_DEPTH.check(max((token.level for token in tokens), default=0) // 2, place)
    items = list(_find_items(tokens, len(lines)))
    limits.PLAN_ITEMS.check(len(items), place)
    owners: list[Item | None] = [None] * len(lines)
    for item in items:
        item.parent = owners[item.start]
        owners[item.start : item.end] = [item] * (item.end - item.start)
    for line, owner in zip(lines, owners, strict=True):
        if owner:
            owner.lines.append(line)
    notices = list(_missed_boxes(tokens))
    for number, command in _verify_lines(tokens, lines):
        if (owner := owners[number]) and command:
            owner.commands.append(command)
        else:
            fault = "has no command" if owner else "belongs to no item; indent it below one"
            fault = "is indented as code, and was not run" if command is None else fault
            notices.append(f"The `verify:` on line {number + 1} {fault}.")
    _name_the_rest(items)
    return Plan(lines, owners, items, notices)
