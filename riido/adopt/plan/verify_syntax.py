"""The ways in which a plan can write a `verify:` command."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it.token import Token

_LABEL = r"[*_]{0,2}verify[*_]{0,2}:(?:\*\*|__|[*_](?=\s))?"
_LABELLED = re.compile(rf"\s*{_LABEL}(.*)", re.IGNORECASE)
# After a title, only what is plainly a command: "riido verify: add a flag" is none.
_TRAILING = re.compile(rf'[\s(]{_LABEL} ?(`.*`|\[".*"\])[).]?$', re.IGNORECASE)
# The search for a trailing command can take time with the square of the length.
_LONGEST_SEARCHED = 3000
# A command in backticks, and whatever joins it to the next one.
_CODE_SPAN = re.compile(r"(`{1,3})(?!`)(.+?)\1(?!`)(?: *(?:,|;|&&|and\b|then\b)){0,3} *")


class VerifyLine(NamedTuple):
    # From 0.
    number: int
    command: str
    is_indented_code: bool = False


def command_in(text: str) -> str:
    """If the text starts with commands in backticks, all of those; or else the whole text."""
    text = text.strip()
    commands, at = [], 0
    while span := _CODE_SPAN.match(text, at):
        commands.append(span[2].strip())
        at = span.end()
    return " && ".join(commands) or text


def labelled_command(text: str) -> str | None:
    """What follows `verify:`, which may be empty. None if the text does not start with that label."""
    found = _LABELLED.match(text)
    return command_in(found[1]) if found else None


def split_trailing(title: str) -> tuple[str, list[str]]:
    """A title without the command at its end, and that command if there is one."""
    found = _TRAILING.search(title) if len(title) < _LONGEST_SEARCHED else None
    if found is None:
        return title, []
    return title[: found.start()].rstrip(" -\u2013\u2014"), [command_in(found[1])]


def _fence_after(tokens: list[Token], opening: int) -> str:
    """The code in a fence right after a paragraph, or "". A paragraph is three tokens."""
    following = opening + 3
    if following < len(tokens) and tokens[following].type == "fence":
        return tokens[following].content.strip()
    return ""


def find_lines(tokens: list[Token], lines: list[str]) -> Iterator[VerifyLine]:
    """Each `verify:` that starts a line. A bare one takes the fence that follows."""
    for at, token in enumerate(tokens):
        if not token.map:
            continue
        start = token.map[0]
        # Markdown takes a paragraph with a rule below it for a heading.
        is_above_rule = token.type == "heading_open" and token.markup == "-"
        if token.type == "paragraph_open" or is_above_rule:
            for number, line in enumerate(tokens[at + 1].content.split("\n"), start):
                command = labelled_command(line)
                if command is not None:
                    yield VerifyLine(number, command or _fence_after(tokens, at))
        elif token.type == "tr_open":
            # Right below a table, Markdown reads the line as one more row. It belongs to the row above.
            command = labelled_command(lines[start])
            if command is not None:
                yield VerifyLine(start - 1, command)
        elif token.type == "code_block" and _LABELLED.match(token.content):
            yield VerifyLine(start, "", is_indented_code=True)
