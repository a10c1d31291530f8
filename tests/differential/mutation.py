"""Mutants of Go files, each with one operator or truth value swapped."""

import re
from typing import NamedTuple

_SWAPS = {
    " == ": " != ",
    " != ": " == ",
    " < ": " <= ",
    " <= ": " < ",
    " > ": " >= ",
    " >= ": " > ",
    " + ": " - ",
    " - ": " + ",
    " && ": " || ",
    " || ": " && ",
    "true": "false",
    "false": "true",
}
_SITE = re.compile(rb" (?:==|!=|<=?|>=?|\+|-|&&|\|\|) |\b(?:true|false)\b")


class Mutant(NamedTuple):
    file: str
    line: int
    offset: int
    old: str

    def __str__(self):
        return (
            f"{self.file}:{self.line} (byte {self.offset}), {self.old.strip()} to {_SWAPS[self.old].strip()}"
        )

    def apply(self, tree):
        text = tree[self.file]
        after = text[self.offset + len(self.old) :]
        return tree | {self.file: text[: self.offset] + _SWAPS[self.old].encode() + after}


def mutants_of(tree, name):
    """Line comments are passed over. A swap in a string is as good a candidate as any."""
    found, offset = [], 0
    for number, line in enumerate(tree[name].splitlines(keepends=True), 1):
        for site in _SITE.finditer(line.partition(b"//")[0]):
            found.append(Mutant(name, number, offset + site.start(), site[0].decode()))
        offset += len(line)
    return found
