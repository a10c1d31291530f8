"""Move to the source the functions that a reference borrows from a test file.

An exercise's example may call one. `go test` allows that, but the package does not build by itself.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from riido.authoring.making import Work
from riido.authoring.prompts.required_api import mentions
from riido.authoring.solved import solution
from riido.authoring.solved.solution import GoFile
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration
from riido.golang.toolchain.releases import Toolchain


def _within(file: GoFile, declarations: Sequence[Declaration]) -> list[Token]:
    return [token for each in declarations for token in file.tokens_of(each)]


def _wanted(test: GoFile, reference: Sequence[GoFile]) -> list[Declaration]:
    beside = [file for file in reference if file.outline.package == test.outline.package]
    used = {name for file in beside for name in mentions(file.outline.tokens)[0]}
    used -= {each.name for file in beside for each in file.outline.declarations}
    functions = [each for each in test.outline.declarations if each.kind == "func" and each.name != "init"]
    found: list[Declaration] = []
    while more := [each for each in functions if each.name in used and each not in found]:
        found += more
        used |= mentions(_within(test, more))[0]
    return found


def _imports(file: GoFile) -> Iterator[tuple[str, int, Token]]:
    """The name that each import binds, where it starts, and its path."""
    first = min(each.start for each in file.outline.declarations if each.kind != "import")
    for previous, token in pairwise(file.outline.tokens):
        if token.kind == "STRING" and token.offset < first:
            if previous.kind == "IDENT":
                yield previous.text, previous.offset, token
            else:
                yield token.text[1:-1].rpartition("/")[2], token.offset, token


def _divide(test: GoFile, moved: Sequence[Declaration]) -> tuple[bytes, bytes]:
    """The test file without the functions, and a source file with them."""
    staying = [each for each in test.outline.declarations if each not in moved and each.kind != "import"]
    used_there, used_here = (mentions(_within(test, side))[0] for side in (moved, staying))
    parts, edits = [f"package {test.outline.package}"], [(each.start, each.end, b"") for each in moved]
    for name, start, path in _imports(test):
        if name in used_there:
            parts.append(f"import {test.text(start, path.offset)}{path.text}")
            edits += [(start, path.offset, b"_ ")] * (name not in used_here)
    rest = test.source
    for start, end, text in sorted(edits, reverse=True):
        rest = rest[:start] + text + rest[end:]
    return rest, "\n\n".join([*parts, *(test.text(each.start, each.end) for each in moved)]).encode() + b"\n"


def returned(toolchain: Toolchain, work: Work) -> Work:
    parsed = solution.parse(toolchain, work.base, work.solved, work.contract)
    base, contract = dict(work.base), dict(work.contract)
    for test in parsed.contract:
        if moved := _wanted(test, parsed.after):
            given = f"{test.name.removesuffix('_test.go')}_given.go"
            contract[test.name], base[given] = _divide(test, moved)
    return Work(base, contract, work.reference)
