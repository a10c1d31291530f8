"""What a contract demands that the source does not show: new names, new signatures and exact messages."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from posixpath import dirname
from typing import NamedTuple

from riido.authoring.solved.solution import GoFile, Solution
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration

_REPORTS = {"Error", "Errorf", "Fatal", "Fatalf", "Log", "Logf", "Skip", "Skipf", "Run"}
_SHORTEST_MESSAGE = 8


class Name(NamedTuple):
    folder: str
    # The type that a method or a field belongs to.
    owner: str
    name: str
    signature: str
    file: str
    line: int

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.folder, self.owner, self.name


class Needs(NamedTuple):
    new: list[Name]
    changed: list[Name]
    messages: list[str]


def _members(file: GoFile, declared: Declaration) -> Iterator[tuple[Token, str]]:
    """The fields of a struct, or the methods of an interface, each with its declaration."""
    depth = 0
    member: list[Token] = []
    for token in dropwhile(lambda token: token.kind != "{", file.tokens_of(declared)):
        if depth == 1 and token.kind in (";", "}") and member:
            # Names part with commas, and the type follows. An embedded type has no name of its own.
            after = next((at for at in range(1, len(member), 2) if member[at].kind != ","), 0)
            if after and member[0].kind == "IDENT" and member[after].kind != ".":
                start = member[after - 1].offset + len(member[after - 1].text.encode())
                rest = file.text(start, member[-1].offset + len(member[-1].text.encode()))
                yield from ((name, name.text + rest) for name in member[:after:2])
            member = []
        elif depth:
            member.append(token)
        depth += {"{": 1, "}": -1}.get(token.kind, 0)


def _declared(file: GoFile) -> Iterator[Name]:
    folder = dirname(file.name)
    for each in file.outline.declarations:
        signature = each.signature if each.kind in ("func", "method") else f"{each.kind} {each.signature}"
        if each.kind == "type" and (head := re.match(r"[^{]*\b(struct|interface)\s*\{", signature)):
            signature = f"{head[0]} /* ... */ }}"
            for token, text in _members(file, each):
                shown = f"{head[0]} /* ... */ {text} }}"
                yield Name(folder, each.name, token.text, shown, file.name, token.line)
        if each.name not in ("_", "init"):
            yield Name(folder, each.receiver, each.name, signature, file.name, each.line)


def mentions(tokens: Sequence[Token]) -> tuple[set[str], set[str]]:
    """The names that stand alone, and those that select a member or another package's name."""
    alone, selected = set(), set()
    edge = Token(";", "", 0, 0)
    for previous, token, following in zip([edge, *tokens], tokens, [*tokens[1:], edge], strict=False):
        if token.kind == "IDENT":
            if previous.kind == "." or following.kind == ":":
                selected.add(token.text)
            if previous.kind != ".":
                alone.add(token.text)
    return alone, selected


def _used(solution: Solution, names: Sequence[Name]) -> list[Name]:
    used = set()
    own = {name.identity for file in solution.contract for name in _declared(file)}
    for file in solution.contract:
        alone, selected = mentions(file.outline.tokens)
        for name in names:
            is_selected = name.name in selected and (name.owner or name.name[0].isupper())
            is_near = not name.owner and (name.folder == dirname(file.name) or name.name[0].isupper())
            if name.identity not in own and (is_selected or (is_near and name.name in alone)):
                used.add(name)
    return [name for name in names if name in used]


def _phrases(literal: str) -> list[str]:
    """The parts of a string literal between its formatting verbs, escapes and quotes."""
    parts = re.split(r"%[-+# 0-9.*\[\]]*[a-zA-Z%]|\\.|[\"`\n]", literal)
    phrases = (part.strip(" :;,.'()") for part in parts)
    return [phrase for phrase in phrases if len(phrase) >= _SHORTEST_MESSAGE and re.search(r"\w \w", phrase)]


def _messages(solution: Solution) -> list[str]:
    """Words that the reference adds and the contract repeats, other than in a test's own reports."""
    expected = [
        token.text
        for file in solution.contract
        for call, _, token in zip(*(file.outline.tokens[skip:] for skip in range(3)), strict=False)
        if token.kind == "STRING" and call.text not in _REPORTS
    ]
    added = [token.text for change in solution.changes for token in change.tokens if token.kind == "STRING"]
    whole, parts = "\n".join(expected), {part for literal in expected for part in _phrases(literal)}
    found = set()
    for phrase in {phrase for literal in added for phrase in _phrases(literal)}:
        found |= {phrase} if phrase in whole else {part for part in parts if part in phrase}
    known = [content for name, content in solution.base.items() if name.endswith(".go")]
    return sorted(phrase for phrase in found if not any(phrase.encode() in content for content in known))


def needs(solution: Solution) -> Needs:
    """By tokens alone, so a test's local name can be mistaken for the reference's: this errs toward more."""
    old = {name.identity: name.signature.split() for file in solution.before for name in _declared(file)}
    names = [name for file in solution.after for name in _declared(file)]
    used = _used(solution, [name for name in names if old.get(name.identity) != name.signature.split()])
    new, changed = ([name for name in used if (name.identity in old) == was] for was in (False, True))
    return Needs(new, changed, _messages(solution))
