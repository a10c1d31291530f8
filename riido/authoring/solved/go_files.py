"""Go files as Go's own scanner and parser see them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.facts import outlines
from riido.golang.facts.outlines import Outline, Token
from riido.golang.facts.source_facts import Declaration
from riido.golang.toolchain.releases import Toolchain

# Stands before the first of some tokens, and after the last.
_EDGE = Token(";", "", 0, 0)


class ImportSpec(NamedTuple):
    path: str
    # The name that the file most likely knows it by.
    name: str
    # The offset of its alias, or without one that of its path.
    start: int
    quoted_path: Token


class ParsedFile(NamedTuple):
    name: str
    source: bytes
    outline: Outline

    @property
    def folder(self) -> str:
        return layout.folder_of(self.name)

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def tokens_of(self, declared: Declaration) -> Sequence[Token]:
        tokens = self.outline.tokens
        first = bisect_left(tokens, declared.start, key=attrgetter("offset"))
        last = bisect_left(tokens, declared.end, key=attrgetter("offset"))
        return tokens[first:last]

    def imports(self) -> Iterator[ImportSpec]:
        for previous, token in pairwise(self.outline.tokens):
            if token.kind in ("func", "var", "const", "type"):
                return
            if token.kind != "STRING":
                continue
            path = token.text[1:-1]
            if previous.kind == "IDENT":
                yield ImportSpec(path, previous.text, previous.offset, token)
            else:
                yield ImportSpec(path, path.rpartition("/")[2], token.offset, token)

    def imported_names(self) -> dict[str, str]:
        """The name of each imported path."""
        return {spec.path: spec.name for spec in self.imports()}


class GoParser:
    """Asks Go about each text once."""

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._outlines: dict[bytes, Outline] = {}

    def files(self, tree: Tree, names: Iterable[str]) -> list[ParsedFile]:
        """Those of the files that the tree has, in the order of their names."""
        sources = {name: tree[name] for name in sorted(names) if name in tree}
        new = {name: source for name, source in sources.items() if source not in self._outlines}
        for name, outline in outlines.outline(self._toolchain, new).items():
            self._outlines[new[name]] = outline
        return [ParsedFile(name, source, self._outlines[source]) for name, source in sources.items()]

    def valid_files(self, tree: Tree, names: Iterable[str]) -> list[ParsedFile]:
        """The same, without those that have a syntax error."""
        return [file for file in self.files(tree, names) if not file.outline.errors]


def end_of(token: Token) -> int:
    return token.offset + len(token.text.encode())


def end_of_signature(declared: Declaration) -> int:
    return declared.start + len(declared.signature.encode())


def kinds_of(tokens: Iterable[Token]) -> list[str]:
    return [token.kind for token in tokens]


def with_previous(tokens: Iterable[Token]) -> Iterator[tuple[Token, Token]]:
    """Each token after the one before it. A semicolon comes before the first."""
    return pairwise([_EDGE, *tokens])


class UsedNames(NamedTuple):
    alone: set[str]
    # Those that select a member or another package's name, or are the key of a literal.
    selected: set[str]


def used_names(tokens: Sequence[Token]) -> UsedNames:
    used = UsedNames(set(), set())
    padded = [_EDGE, *tokens, _EDGE]
    for previous, token, following in zip(padded, padded[1:], padded[2:], strict=False):
        if token.kind != "IDENT":
            continue
        if previous.kind == "." or following.kind == ":":
            used.selected.add(token.text)
        if previous.kind != ".":
            used.alone.add(token.text)
    return used
