"""Divide solved work into a contract (the tests and their data) and a reference (the rest)."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from riido.authoring.solved import modules, scope, trees
from riido.authoring.solved.other_files import OtherFiles
from riido.authoring.solved.roles import is_fixture, role
from riido.authoring.solved.trees import Snapshot, Tree
from riido.core import special_files
from riido.core.errors import Refusal
from riido.core.special_files import NONE, SpecialFiles
from riido.golang import layout
from riido.golang.toolchain.releases import Toolchain
from riido.patch import diffs

_Side = Literal["contract", "reference", "module", "neither"]
_SidesOf = Callable[[Toolchain, list[str], Tree, Collection[str]], dict[str, _Side]]
# A contract can replace an original test file, but not delete it.
_REMOVED = b"//go:build ignore\n\npackage removed\n"


def no_source_change(message: str = "the change touches nothing that Go builds, besides tests") -> Refusal:
    return Refusal("no_source_change", message, "Name the solution with --commit, --patch or --solved.")


class SolvedWork(NamedTuple):
    """A source before a change, and the change, divided."""

    base: Tree
    contract: dict[str, bytes]
    # None stands for a deleted file.
    reference: dict[str, bytes | None]
    # The links and the executable bits of each.
    base_special: SpecialFiles = NONE
    contract_special: SpecialFiles = NONE
    reference_special: SpecialFiles = NONE

    @property
    def solved(self) -> dict[str, bytes]:
        return trees.applied(self.base, self.reference)

    def patch(self) -> bytes:
        before = self.base_special.only(lambda name: name in self.reference)
        return diffs.diff(self.base, self.solved, before, self.reference_special)

    def packages(self) -> list[str]:
        """Those that the change touches. With none, the work is refused."""
        touched = [*self.contract, *self.contract_special.links, *self.reference]
        found = scope.touched_packages(touched, self.solved | self.contract)
        if not found:
            raise Refusal("no_test_change", "the change touches no package that Go builds")
        return found


def _tests_may_read(name: str, others: OtherFiles) -> bool:
    return others.is_named(name, "test") or others.is_in_named_folder(name, "test")


def _side_of_data(name: str, others: OtherFiles) -> _Side:
    """Where both name a file, it goes to the contract: a candidate then never has to guess a test's data."""
    is_prose = role(name) == "other"
    if is_fixture(name):
        return "contract"
    if others.is_embedded(name, "source") or others.is_compiled(name):
        return "reference"
    if is_prose:
        is_used = others.is_embedded(name, "test") or others.is_named(name, "test")
        return "contract" if is_used and not name.endswith(".go") else "neither"
    if others.is_named(name, "source") and not _tests_may_read(name, others):
        return "reference"
    return "contract"


def _side(name: str, tree: Tree, others: OtherFiles, tests: Collection[str]) -> _Side:
    kind = role(name)
    if kind == "module" or modules.vendoring(name, tree) is not None:
        return "module"
    if kind == "test":
        return "contract"
    if name.rpartition("/")[2] == "go.work.sum":
        return "neither"
    if name in tests:
        return "neither" if kind == "other" and name.endswith(".go") else "contract"
    return "reference" if kind == "source" else _side_of_data(name, others)


def _may_hold_fix(name: str, others: OtherFiles, *, is_known_fix: bool) -> bool:
    """Weaker signs that the code reads a file, for a change that has no other source."""
    if role(name) not in ("data", "other") or is_fixture(name) or name.endswith(".go"):
        return False
    if others.is_named(name, "source"):
        return True
    if _tests_may_read(name, others):
        return is_known_fix
    return others.is_in_named_folder(name, "source")


def _sides(toolchain: Toolchain, names: list[str], tree: Tree, tests: Collection[str]) -> dict[str, _Side]:
    others = OtherFiles(toolchain, tree)
    sides = {name: _side(name, tree, others, tests) for name in names}
    if "reference" not in sides.values():
        for name in names:
            if name not in tests and _may_hold_fix(name, others, is_known_fix=bool(tests)):
                sides[name] = "reference"
    return sides


def _in_modules_taking_part(toolchain: Toolchain, sides: dict[str, _Side], tree: Tree) -> dict[str, _Side]:
    """A change to a module of examples or tools, which no changed test builds from, is left out."""
    module_of = {name: modules.holding(name, tree) for name in sides}
    tested = {module_of[name] for name, side in sides.items() if side == "contract"}
    changed = {module_of[name] for name, side in sides.items() if side in ("reference", "module")}
    if not changed:
        raise no_source_change()
    if not tested:
        raise Refusal("no_test_change", "the change touches no test", "Add a test that fails without it.")
    taking_part = modules.taking_part(toolchain, tree, tested, changed)
    if not taking_part:
        raise no_source_change("the changed tests are in a module that is not built from the changed source")
    return {name: side for name, side in sides.items() if module_of[name] in taking_part}


def _with_copies_of_linked_code(before: Snapshot, after: Snapshot) -> Snapshot:
    """Neither a contract nor a candidate can give Go code as a link."""
    copies = {}
    for name in filter(layout.is_code, trees.changed_links(before, after)):
        target = special_files.resolve(after.special.links, name)
        if target and target in after.files:
            copies[name] = after.files[target]
    return Snapshot({**after.files, **copies}, after.special.only(lambda name: name not in copies))


def _given_sides(
    toolchain: Toolchain, names: list[str], tree: Tree, tests: Collection[str]
) -> dict[str, _Side]:
    sides: dict[str, _Side] = {}
    for name in names:
        if role(name) == "module" or modules.vendoring(name, tree) is not None:
            sides[name] = "module"
        elif name.rpartition("/")[2] == "go.work.sum":
            sides[name] = "neither"
        elif name in tests or layout.is_test(name):
            sides[name] = "contract"
        else:
            sides[name] = "reference"
    return sides


def split(toolchain: Toolchain, before: Snapshot, after: Snapshot, tests: Collection[str] = ()) -> SolvedWork:
    """`tests` names files that belong to the contract, whatever they look like, and changed or not.

    A change that lacks either side is refused.
    """
    return _split(toolchain, before, after, tests, _sides)


def split_as_given(
    toolchain: Toolchain, before: Snapshot, after: Snapshot, tests: Collection[str]
) -> SolvedWork:
    """The same, but the reference has every other file that a candidate could change, whoever reads it."""
    return _split(toolchain, before, after, tests, _given_sides)


def _split(
    toolchain: Toolchain, before: Snapshot, after: Snapshot, tests: Collection[str], sides_of: _SidesOf
) -> SolvedWork:
    after = _with_copies_of_linked_code(before, after)
    edited = set(trees.changed(before.files, after.files))
    links = trees.changed_links(before, after)
    made_executable = set(after.special.executables) - set(before.special.executables)
    names = sorted({*edited, *links, *made_executable, *tests})
    sides = _in_modules_taking_part(toolchain, sides_of(toolchain, names, after.files, tests), after.files)
    contract: dict[str, bytes] = {}
    reference: dict[str, bytes | None] = {}
    for name, side in sides.items():
        if side in ("reference", "module") and name in edited:
            reference[name] = after.files.get(name)
        elif side == "contract" and name in after.files:
            contract[name] = after.files[name]
        elif side == "contract" and layout.is_code(name):
            contract[name] = _REMOVED
    contract_special = after.special.only(lambda name: sides.get(name) == "contract")
    if not reference:
        raise no_source_change()
    if not contract and not contract_special.links:
        raise Refusal("no_test_change", "the change touches no test", "Add a test that fails without it.")
    new_links = {name for name in links if sides.get(name) == "reference"} - before.special.links.keys()
    reference_special = after.special.only(lambda name: name in reference or name in new_links)
    return SolvedWork(before.files, contract, reference, before.special, contract_special, reference_special)
