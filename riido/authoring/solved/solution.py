"""A reference and its contract, as Go's own scanner and parser see them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from posixpath import dirname
from typing import NamedTuple

from riido.authoring.solved.split import Tree, changed, role
from riido.golang import layout
from riido.golang.facts import outlines
from riido.golang.facts.outlines import Outline, Token
from riido.golang.facts.source_facts import Declaration
from riido.golang.toolchain.releases import Toolchain


class GoFile(NamedTuple):
    name: str
    source: bytes
    outline: Outline

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def tokens_of(self, declared: Declaration) -> Sequence[Token]:
        tokens = self.outline.tokens
        first, last = (
            bisect_left(tokens, at, key=lambda t: t.offset) for at in (declared.start, declared.end)
        )
        return tokens[first:last]


class Change(NamedTuple):
    """The tokens on those of a declaration's lines that the reference adds or changes."""

    file: GoFile
    declared: Declaration
    tokens: list[Token]


class Solution(NamedTuple):
    base: Tree
    solved: dict[str, bytes]
    # The Go files that the reference changes, as they were and as it leaves them.
    before: list[GoFile]
    after: list[GoFile]
    contract: list[GoFile]
    changes: list[Change]

    def renamed(self, name: str) -> dict[str, bytes]:
        """The solved tree, with a name that the reference brings spelled another way."""
        edited = {file.name: bytearray(file.source) for file in self.after}
        for file, _, tokens in reversed(self.changes):
            for token in reversed(tokens):
                if token.kind == "IDENT" and token.text == name:
                    end = token.offset + len(name.encode())
                    edited[file.name][end:end] = b"Renamed"
        return self.solved | {file: bytes(source) for file, source in edited.items()}


def _declarations(
    files: Sequence[GoFile],
) -> Iterator[tuple[GoFile, Declaration, tuple[str, ...], list[str]]]:
    """Each with its identity and its lines, less their spacing. `var a, b = 1, 2` comes once."""
    for file in files:
        for each in {each.start: each for each in file.outline.declarations}.values():
            lines = ["".join(line.split()) for line in file.text(each.start, each.end).split("\n")]
            yield file, each, (dirname(file.name), each.receiver, each.name), lines


def _changes(before: Sequence[GoFile], after: Sequence[GoFile]) -> Iterator[Change]:
    """Declarations are compared one by one, so moving or formatting one changes nothing."""
    old = {identity: lines for _, _, identity, lines in _declarations(before)}
    for file, declared, identity, lines in _declarations(after):
        steps = SequenceMatcher(None, old.get(identity, []), lines).get_opcodes()
        new = {
            declared.line + at
            for kind, _, _, start, end in steps
            if kind != "equal"
            for at in range(start, end)
        }
        if new:
            yield Change(file, declared, [token for token in file.tokens_of(declared) if token.line in new])


def parse(toolchain: Toolchain, base: Tree, solved: dict[str, bytes], contract: Tree) -> Solution:
    names = [name for name in changed(base, solved) if role(name) == "source"]
    sides = (*({name: tree.get(name) for name in names} for tree in (base, solved)), contract)
    sources = {
        f"{index}{name}": content
        for index, side in enumerate(sides)
        for name, content in side.items()
        if content is not None and layout.is_code(name)
    }
    parsed: list[list[GoFile]] = [[], [], []]
    for key, outline in outlines.outline(toolchain, sources).items():
        parsed[int(key[0])].append(GoFile(key[1:], sources[key], outline))
    before, after, tests = parsed
    return Solution(base, solved, before, after, tests, [*_changes(before, after)])
