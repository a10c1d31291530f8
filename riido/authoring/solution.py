"""A reference and its contract, as Go's own scanner and parser see them."""

from difflib import SequenceMatcher
from typing import NamedTuple

from riido.authoring.split import Tree, changed, role
from riido.golang import facts
from riido.golang.facts import Outline, Token
from riido.golang.toolchains import Toolchain


class GoFile(NamedTuple):
    name: str
    source: bytes
    outline: Outline

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")


class Solution(NamedTuple):
    base: Tree
    solved: dict[str, bytes]
    # The Go files that the reference changes, as they were and as it leaves them.
    before: list[GoFile]
    after: list[GoFile]
    contract: list[GoFile]

    def changed_lines(self, file: GoFile) -> set[int]:
        """Lines that differ in more than spacing, so that formatting a file does not count."""
        old, new = (
            [b"".join(line.split()) for line in source.split(b"\n")]
            for source in (self.base.get(file.name, b""), file.source)
        )
        steps = SequenceMatcher(None, old, new).get_opcodes()
        return {at + 1 for kind, _, _, start, end in steps if kind != "equal" for at in range(start, end)}

    def changed_tokens(self, file: GoFile) -> list[Token]:
        lines = self.changed_lines(file)
        return [token for token in file.outline.tokens if token.line in lines]

    def renamed(self, name: str) -> dict[str, bytes]:
        """The solved tree, with a name that the reference brings spelled another way."""
        tree = dict(self.solved)
        for file in self.after:
            for token in reversed(self.changed_tokens(file)):
                if token.kind == "IDENT" and token.text == name:
                    source, end = tree[file.name], token.offset + len(name.encode())
                    tree[file.name] = source[:end] + b"Renamed" + source[end:]
        return tree


def parse(toolchain: Toolchain, base: Tree, solved: dict[str, bytes], contract: Tree) -> Solution:
    names = [name for name in changed(base, solved) if role(name) == "source"]
    sides = (*({name: tree.get(name) for name in names} for tree in (base, solved)), contract)
    sources = {
        f"{index}{name}": content
        for index, side in enumerate(sides)
        for name, content in side.items()
        if content is not None and name.endswith(".go") and "testdata/" not in name
    }
    parsed: list[list[GoFile]] = [[], [], []]
    for key, outline in facts.outline(toolchain, sources).items():
        parsed[int(key[0])].append(GoFile(key[1:], sources[key], outline))
    return Solution(base, solved, *parsed)
