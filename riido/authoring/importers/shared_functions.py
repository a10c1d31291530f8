"""Move to the source the functions of a test file that a reference calls.

An exercise's example may call one. `go test` allows that, but the package does not build by itself.
"""

from collections.abc import Sequence

from riido.authoring.solved import solution
from riido.authoring.solved.go_files import ParsedFile, used_names
from riido.authoring.solved.split import SolvedWork
from riido.golang.facts.names import TextEdit, edited
from riido.golang.facts.source_facts import Declaration
from riido.golang.toolchain.releases import Toolchain


def _used_in(file: ParsedFile, declarations: Sequence[Declaration]) -> set[str]:
    used: set[str] = set()
    for declared in declarations:
        used |= used_names(file.tokens_of(declared)).alone
    return used


def _undeclared_names(files: Sequence[ParsedFile]) -> set[str]:
    used: set[str] = set()
    declared: set[str] = set()
    for file in files:
        used |= used_names(file.outline.tokens).alone
        declared.update(each.name for each in file.outline.declarations)
    return used - declared


def _shared_functions(test: ParsedFile, reference: Sequence[ParsedFile]) -> list[Declaration]:
    """The test file's functions that the reference uses, and those that these use in turn."""
    wanted = _undeclared_names([file for file in reference if file.outline.package == test.outline.package])
    functions = [each for each in test.outline.declarations if each.kind == "func" and each.name != "init"]
    found: list[Declaration] = []
    while more := [each for each in functions if each.name in wanted and each not in found]:
        found += more
        wanted |= _used_in(test, more)
    return found


def _divide(test: ParsedFile, moved: Sequence[Declaration]) -> tuple[bytes, bytes]:
    """The test file without the functions, and a source file with them."""
    staying = [each for each in test.outline.declarations if each not in moved]
    used_by_moved = _used_in(test, moved)
    used_by_staying = _used_in(test, staying)
    parts = [f"package {test.outline.package}"]
    edits = []
    for spec in test.imports():
        if spec.name not in used_by_moved:
            continue
        alias = test.text(spec.start, spec.quoted_path.offset)
        parts.append(f"import {alias}{spec.quoted_path.text}")
        if spec.name not in used_by_staying:
            # Go refuses an unused import, unless its name is blank.
            edits.append(TextEdit(spec.start, spec.quoted_path.offset, b"_ "))
    for function in moved:
        parts.append(test.text(function.start, function.end))
        edits.append(TextEdit(function.start, function.end, b""))
    return edited(test.source, edits), "\n\n".join(parts).encode() + b"\n"


def move_to_source(toolchain: Toolchain, work: SolvedWork) -> SolvedWork:
    parsed = solution.parse(toolchain, work.base, work.solved, work.contract)
    base, contract = dict(work.base), dict(work.contract)
    for test in parsed.contract:
        if moved := _shared_functions(test, parsed.after):
            given = f"{test.name.removesuffix('_test.go')}_given.go"
            contract[test.name], base[given] = _divide(test, moved)
    return SolvedWork(base, contract, work.reference)
