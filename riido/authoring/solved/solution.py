"""A reference and its contract, parsed, with the lines that the reference changes in each declaration."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from riido.authoring.solved import modules, trees
from riido.authoring.solved.go_files import GoParser, ParsedFile, end_of
from riido.authoring.solved.other_files import OtherFiles
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.facts.names import TextEdit, edited
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration
from riido.golang.toolchain.releases import Toolchain


class ChangedDeclaration(NamedTuple):
    file: ParsedFile
    declared: Declaration
    # The tokens on those of its lines that the reference adds or changes.
    tokens: list[Token]


class Solution(NamedTuple):
    base: Tree
    solved: dict[str, bytes]
    # The Go files that the reference changes, as they were and as it leaves them.
    before: list[ParsedFile]
    after: list[ParsedFile]
    contract: list[ParsedFile]
    changes: list[ChangedDeclaration]
    # The contract's files that are not Go code.
    data: Tree
    other_files: OtherFiles

    def renamed(self, name: str) -> dict[str, bytes]:
        """The solved tree, with a name that the reference brings spelled another way."""
        edits: dict[str, list[TextEdit]] = {}
        for file, _, tokens in self.changes:
            ends = [end_of(token) for token in tokens if token.kind == "IDENT" and token.text == name]
            edits.setdefault(file.name, []).extend(TextEdit(end, end, b"Renamed") for end in ends)
        return self.solved | {path: edited(self.solved[path], edits[path]) for path in edits}


def _declarations(files: Sequence[ParsedFile]) -> Iterator[tuple[ParsedFile, Declaration]]:
    """`var a, b = 1, 2` comes once."""
    for file in files:
        by_start = {declared.start: declared for declared in file.outline.declarations}
        for declared in by_start.values():
            yield file, declared


def _identity(file: ParsedFile, declared: Declaration) -> tuple[str, str, str]:
    return file.folder, declared.receiver, declared.name


def _unspaced_lines(file: ParsedFile, declared: Declaration) -> list[str]:
    lines = file.text(declared.start, declared.end).split("\n")
    return ["".join(line.split()) for line in lines]


def _new_lines(old: Sequence[str], new: Sequence[str], first_line: int) -> set[int]:
    numbers: set[int] = set()
    for kind, _, _, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            numbers.update(range(first_line + start, first_line + end))
    return numbers


def _changes(before: Sequence[ParsedFile], after: Sequence[ParsedFile]) -> Iterator[ChangedDeclaration]:
    """Declarations are compared one by one, so moving or formatting one changes nothing."""
    old_lines = {}
    for file, declared in _declarations(before):
        old_lines[_identity(file, declared)] = _unspaced_lines(file, declared)
    for file, declared in _declarations(after):
        old = old_lines.get(_identity(file, declared), [])
        if lines := _new_lines(old, _unspaced_lines(file, declared), declared.line):
            tokens = [token for token in file.tokens_of(declared) if token.line in lines]
            yield ChangedDeclaration(file, declared, tokens)


def parse(toolchain: Toolchain, base: Tree, solved: dict[str, bytes], contract: Tree) -> Solution:
    parser = GoParser(toolchain)
    own = (name for name in trees.changed(base, solved) if modules.vendoring(name, solved) is None)
    names = [name for name in own if layout.is_code(name) and role(name) == "source"]
    before = parser.files(base, names)
    after = parser.files(solved, names)
    tests = parser.files(contract, filter(layout.is_code, contract))
    data = {name: content for name, content in contract.items() if not layout.is_code(name)}
    return Solution(
        base, solved, before, after, tests, list(_changes(before, after)), data, OtherFiles(toolchain, solved)
    )
