"""Small faults, each put into one of the lines that a reference changes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from riido.authoring.solved.solution import GoFile, Solution
from riido.golang.facts.outlines import Token

_SWAPS = {
    "==": ["!="], "!=": ["=="], "<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"],
    "&&": ["||"], "||": ["&&"], "++": ["--"], "--": ["++"], "+=": ["-="], "-=": ["+="], "*=": ["/="],
    "/=": ["*="], "%=": ["/="], "<<": [">>"], ">>": ["<<"], "!": [""], "true": ["false"], "false": ["true"],
    "break": ["continue"], "continue": ["break"],
}  # fmt: skip
_BINARY_SWAPS = {"+": "-", "-": "+", "*": "/", "/": "*", "%": "/", "&": "|", "|": "&"}
_OPERAND_ENDS = ("IDENT", "INT", "FLOAT", "CHAR", ")", "]")


class Edit(NamedTuple):
    file: str
    line: int
    start: int
    end: int
    text: str

    def applied_to(self, source: bytes) -> bytes:
        return source[: self.start] + self.text.encode() + source[self.end :]


def _replacements(previous: Token, token: Token) -> list[str]:
    if token.kind in _BINARY_SWAPS and previous.kind in _OPERAND_ENDS:
        return [_BINARY_SWAPS[token.kind]]
    if token.kind == "-":
        return [""]
    if token.kind == "INT" and token.text.isdigit() and (token.text == "0" or token.text[0] != "0"):
        return [str(int(token.text[:30]) + 1)]
    if token.kind == "STRING" and previous.kind in ("return", "=", ":=", "==", "!=", "+", "+=", "case"):
        return ['""' if len(token.text) > 2 else '"x"']
    if (
        token.kind == "IDENT"
        and token.text.lower().startswith("err")
        and previous.kind in ("return", ",", "=")
    ):
        return ["nil"]
    return _SWAPS.get(token.text, [])


def _line_edits(file: GoFile, line: Sequence[Token]) -> Iterator[Edit]:
    """Drop a statement that fills the line, or keep its `if` from ever being taken."""
    kinds, first, last = [token.kind for token in line], line[0], line[-1]
    is_whole = all(kinds.count(opening) == kinds.count(closing) for opening, closing in ("()", "{}", "[]"))
    if kinds[0] in ("IDENT", "defer", "*") and kinds[-1] == ";" and is_whole and ":=" not in kinds:
        yield Edit(file.name, first.line, first.offset, last.offset, "")
    if "if" in kinds[:3] and kinds[-1] == "{":
        start = line[max(at for at, kind in enumerate(kinds) if kind in ("if", ";")) + 1].offset
        condition = file.text(start, last.offset).strip()
        yield Edit(file.name, first.line, start, last.offset, f"false && ({condition}) ")


def edits(solution: Solution) -> list[Edit]:
    found: list[Edit] = []
    for file, _, tokens in (change for change in solution.changes if change.declared.kind != "type"):
        for number, grouped in groupby(tokens, lambda token: token.line):
            line = list(grouped)
            found += _line_edits(file, line)
            for previous, token in zip([Token(";", "", 0, 0), *line], line, strict=False):
                end = token.offset + len(token.text.encode())
                found += [
                    Edit(file.name, number, token.offset, end, new) for new in _replacements(previous, token)
                ]
    return found
