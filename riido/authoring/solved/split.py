"""Divide solved work into a contract (the tests and their data) and a reference (the rest)."""

import re
from collections.abc import Collection
from functools import cache as remembered
from typing import Literal, NamedTuple

from riido.authoring.solved import scope, trees
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.core.errors import Refusal
from riido.golang import layout
from riido.golang.facts import embeds
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain

# A contract can replace an original test file, but not delete it.
_REMOVED = b"//go:build ignore\n\npackage removed\n"
_TEST_FOLDER = re.compile(r"(^|/)(tests?|fixtures?|golden)/")


class SolvedWork(NamedTuple):
    """A module before a change, and the change, divided."""

    base: Tree
    contract: dict[str, bytes]
    # None stands for a deleted file.
    reference: dict[str, bytes | None]

    @property
    def solved(self) -> dict[str, bytes]:
        return trees.applied(self.base, self.reference)

    def packages(self) -> list[str]:
        """Those that the change touches. With none, the work is refused."""
        found = scope.touched_packages([*self.contract, *self.reference], self.solved | self.contract)
        if not found:
            raise Refusal("no_test_change", "the change touches no package that Go builds")
        return found


def _embedded(toolchain: Toolchain, tree: Tree, names: Collection[str]) -> set[str]:
    """Those of the files that the tree's own code, and not only its tests, embeds."""

    @remembered
    def patterns_in(folder: str) -> list[str]:
        beside = [name for name in tree if name.endswith(".go") and layout.folder_of(name) == folder]
        sources = [name for name in beside if role(name) == "source"]
        return embeds.find_patterns(Toolbox(toolchain), tree, sources)

    return {name for name in names if embeds.is_embedded(name, patterns_in)}


def _side(
    name: str, tree: Tree, embedded: Collection[str], tests: Collection[str]
) -> Literal["contract", "reference", "neither"]:
    kind = role(name)
    if kind == "module":
        return "neither"
    if layout.is_in_nested_module(tree, name):
        return "contract" if layout.is_testdata(name) else "neither"
    if name in embedded and kind != "test" and not _TEST_FOLDER.search(name):
        kind = "source"
    if kind == "source" and name not in tests:
        return "reference"
    return "neither" if kind == "other" else "contract"


def split(toolchain: Toolchain, before: Tree, after: Tree, tests: Collection[str] = ()) -> SolvedWork:
    """`tests` names files that belong to the contract, whatever they look like.

    A change that lacks either side is refused.
    """
    names = trees.changed(before, after)
    embedded = _embedded(toolchain, after, [name for name in names if not name.endswith(".go")])
    contract: dict[str, bytes] = {}
    reference: dict[str, bytes | None] = {}
    for name in names:
        side = _side(name, after, embedded, tests)
        if side == "reference":
            reference[name] = after.get(name)
        elif side == "contract" and name in after:
            contract[name] = after[name]
        elif side == "contract" and layout.is_code(name):
            contract[name] = _REMOVED
    if not reference:
        remedy = "Name the solution with --commit, --patch or --solved."
        raise Refusal("no_source_change", "the change touches no Go source besides tests", remedy)
    if not contract:
        raise Refusal("no_test_change", "the change touches no test", "Add a test that fails without it.")
    return SolvedWork(before, contract, reference)
