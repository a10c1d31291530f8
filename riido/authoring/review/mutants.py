"""Small faults, each put into one of the lines that a reference changes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from riido.authoring.solved.go_files import ParsedFile, end_of, kinds_of, with_previous
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.trees import Tree
from riido.golang.facts.names import TextEdit, edited
from riido.golang.facts.outlines import Token

_SWAPS = {
    "==": ["!="], "!=": ["=="], "<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"],
    "&&": ["||"], "||": ["&&"], "++": ["--"], "--": ["++"], "+=": ["-="], "-=": ["+="], "*=": ["/="],
    "/=": ["*="], "%=": ["/="], "<<": [">>"], ">>": ["<<"], "!": [""], "true": ["false"], "false": ["true"],
    "break": ["continue"], "continue": ["break"],
}  # fmt: skip
_BINARY_SWAPS = {"+": "-", "-": "+", "*": "/", "/": "*", "%": "/", "&": "|", "|": "&"}
_OPERAND_ENDS = ("IDENT", "INT", "FLOAT", "CHAR", ")", "]")
_BEFORE_STRING_VALUE = ("return", "=", ":=", "==", "!=", "+", "+=", "case")
_BEFORE_ERROR_VALUE = ("return", ",", "=")
_MOST_DIGITS = 30


class Mutant(NamedTuple):
    file: str
    line: int
    edit: TextEdit
    # The offset of the declaration that it lies in.
    declaration: int

    def applied_to(self, tree: Tree) -> dict[str, bytes]:
        return {**tree, self.file: edited(tree[self.file], [self.edit])}


def _is_decimal(token: Token) -> bool:
    is_octal = token.text.startswith("0") and token.text != "0"
    return token.kind == "INT" and token.text.isdigit() and not is_octal


def _replacements(previous: Token, token: Token) -> list[str]:
    if token.kind in _BINARY_SWAPS and previous.kind in _OPERAND_ENDS:
        return [_BINARY_SWAPS[token.kind]]
    if token.kind == "-":
        return [""]
    if _is_decimal(token):
        return [str(int(token.text[:_MOST_DIGITS]) + 1)]
    if token.kind == "STRING" and previous.kind in _BEFORE_STRING_VALUE:
        is_empty = token.text in ('""', "``")
        return ['"x"'] if is_empty else ['""']
    is_error = token.kind == "IDENT" and token.text.lower().startswith("err")
    if is_error and previous.kind in _BEFORE_ERROR_VALUE:
        return ["nil"]
    return _SWAPS.get(token.text, [])


def _can_be_dropped(kinds: Sequence[str]) -> bool:
    """Whether a line is one whole statement that declares nothing."""
    is_whole = all(kinds.count(opening) == kinds.count(closing) for opening, closing in ("()", "{}", "[]"))
    return kinds[0] in ("IDENT", "defer", "*") and kinds[-1] == ";" and is_whole and ":=" not in kinds


def _never_taken(file: ParsedFile, line: Sequence[Token]) -> TextEdit:
    """The line opens an `if`. Its condition follows the keyword, or the statement after that."""
    before_condition = max(at for at, token in enumerate(line) if token.kind in ("if", ";"))
    start, end = line[before_condition + 1].offset, line[-1].offset
    condition = file.text(start, end).strip()
    return TextEdit(start, end, f"false && ({condition}) ".encode())


def _edits_of_line(file: ParsedFile, line: Sequence[Token]) -> Iterator[TextEdit]:
    kinds = kinds_of(line)
    if _can_be_dropped(kinds):
        yield TextEdit(line[0].offset, line[-1].offset, b"")
    # `if` is the third token in `} else if`.
    if "if" in kinds[:3] and kinds[-1] == "{":
        yield _never_taken(file, line)
    for previous, token in with_previous(line):
        for text in _replacements(previous, token):
            yield TextEdit(token.offset, end_of(token), text.encode())


def find(solution: Solution) -> list[Mutant]:
    found = []
    for file, declared, tokens in solution.changes:
        if declared.kind == "type":
            continue
        for number, line in groupby(tokens, lambda token: token.line):
            for edit in _edits_of_line(file, list(line)):
                found.append(Mutant(file.name, number, edit, declared.start))
    return found
