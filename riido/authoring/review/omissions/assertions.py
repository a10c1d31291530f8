"""What the contract adds to each test that a change must fix."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from riido.authoring.solved.go_files import GoParser, ParsedFile
from riido.authoring.solved.solution import Solution
from riido.golang import layout
from riido.golang.facts.outlines import Token
from riido.golang.facts.source_facts import Declaration
from riido.golang.toolchain.releases import Toolchain
from riido.task.lock import Lock


class Line(NamedTuple):
    file: str
    tokens: tuple[Token, ...]

    @property
    def place(self) -> str:
        return f"{self.file}:{self.tokens[0].line}"

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(token.text for token in self.tokens)


class ChangedTest(NamedTuple):
    """A test, with the tables and helpers of the contract that it names."""

    name: str
    is_new: bool
    # The subtests that the untouched source does not pass.
    subtests: list[str]
    # With comments.
    source: str
    new_lines: list[Line]
    removed_lines: list[Line]

    @property
    def place(self) -> str:
        return self.new_lines[0].place

    @property
    def names(self) -> set[str]:
        return set(re.findall(r"\w+", self.source))

    @property
    def strings(self) -> list[str]:
        return [token.text for line in self.new_lines for token in line.tokens if token.kind == "STRING"]

    @property
    def comments(self) -> list[str]:
        """With the rest of any line that has `//` in a string, which does no harm among words."""
        return [line.partition("//")[2] for line in self.source.split("\n")]


class _Declared(NamedTuple):
    source: str
    lines: list[Line]


def _declared(file: ParsedFile, declared: Declaration) -> _Declared:
    tokens = (token for token in file.tokens_of(declared) if token.kind != ";")
    lines = [Line(file.name, tuple(line)) for _, line in groupby(tokens, lambda token: token.line)]
    return _Declared(file.text(declared.start, declared.end), lines)


def _by_name(files: Sequence[ParsedFile]) -> dict[tuple[str, str], _Declared]:
    """By folder and name, so that a test which moves to another file stays the same."""
    found = {}
    for file in files:
        for declared in file.outline.declarations:
            if declared.kind in ("func", "var", "const"):
                found[file.folder, declared.name] = _declared(file, declared)
    return found


def _without(lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
    known = {line.texts for line in others}
    return [line for line in lines if line.texts not in known]


def _failing(lock: Lock) -> dict[str, list[str]]:
    """The subtests of each top-level test. An old lock does not say which tests the source fails."""
    found: dict[str, list[str]] = defaultdict(list)
    for names in (lock.must_fix or lock.required_tests).values():
        for name in names:
            test, _, subtest = name.partition("/")
            found[test] += filter(None, [subtest])
    return dict(found)


def find(toolchain: Toolchain, solution: Solution, lock: Lock) -> Iterator[ChangedTest]:
    folders = {file.folder for file in solution.contract}
    beside = (
        name for name in solution.base if layout.is_test_file(name) and layout.folder_of(name) in folders
    )
    old_files = GoParser(toolchain).files(solution.base, beside)
    old = _by_name(old_files)
    replaced = {file.name for file in solution.contract}
    new = _by_name([*(file for file in old_files if file.name not in replaced), *solution.contract])
    added, removed = {}, {}
    for key, declared in new.items():
        old_lines = old[key].lines if key in old else []
        added[key], removed[key] = _without(declared.lines, old_lines), _without(old_lines, declared.lines)
    failing = _failing(lock)
    for (folder, name), declared in new.items():
        if name not in failing:
            continue
        named = dict.fromkeys([name, *(text for line in declared.lines for text in line.texts)])
        parts = [(folder, each) for each in named if (folder, each) in new]
        if new_lines := [line for part in parts for line in added[part]]:
            yield ChangedTest(
                name=name,
                is_new=(folder, name) not in old,
                subtests=failing[name],
                source="\n".join(new[part].source for part in parts),
                new_lines=new_lines,
                removed_lines=[line for part in parts for line in removed[part]],
            )
