"""Draw a module, its tests, a bug and candidates from a source of chance."""

import copy
from typing import NamedTuple

from tests.differential import edits
from tests.differential.model import Module, Package, source_files
from tests.differential.suites import Suite

# Ready packages run `init` in the order of their paths, so these sort before and after most of the library.
_MODULE_PATHS = ("example.com/made", "a.example/made", "zoo.example/made/v2")
_NAMES = ("alder", "birch", "cedar", "elm", "hazel", "larch", "maple", "oak", "rowan", "willow", "yew")
_PARENTS = ("", "", "", "internal/", "lib/", "x/deep/")
_CONSTRAINTS = (("linux", "!linux"), ("!special", "special"), ("unix && !race", "windows || race"))


class Candidate(NamedTuple):
    steps: list[str]
    # All of the module's files but the tests.
    files: dict[str, str]


def _package(chance, name, lower):
    package = Package(chance.choice(_PARENTS) + name, name)
    # Mostly the one before, so that imports run deep.
    package.imports = [each for each in lower if chance.random() < (0.6 if each is lower[-1] else 0.3)]
    package.blank_imports = chance.sample(edits.LIBRARY, chance.choice([0, 0, 1]))
    package.limit, package.factor, package.weight, package.padding = chance.choices(range(1, 6), k=4)
    package.inlinable, package.value_first = chance.random() < 0.8, chance.random() < 0.5
    if chance.random() < 0.3:
        package.assets = {"m.txt": name}
    if chance.random() < 0.5:
        holds, fails = chance.choice(_CONSTRAINTS)
        package.modes = {"mode_a.go": (holds, 2), "mode_b.go": (fails, 3)}
    if chance.random() < 0.7:
        package.extras["less.go"] = "func init() { bonus += 2 }"
        package.extras["more.go"] = "func init() { bonus *= 3 }"
    if chance.random() < 0.5:
        package.extras["idle.go"] = "func idle() {}"
    return package


def _suite(chance, package, others):
    internal, external = chance.choice([(True, False), (False, True), (True, True), (True, True)])
    return Suite(
        package,
        internal,
        external,
        others=[each for each in others if external and chance.random() < 0.6],
        observes_init=chance.random() < 0.6,
        has_main=chance.random() < 0.3,
        has_example=chance.random() < 0.4,
        hidden={kind for kind in ("internal", "external", "main", "example") if chance.random() < 0.5},
    )


def draw_module(chance):
    """The reference and its tests, which import the journal and packages that have tests in the source."""
    journal, *names = chance.sample(_NAMES, chance.randint(4, 6))
    packages = []
    for name in names:
        packages.append(_package(chance, name, packages))
    # The highest links all the others, so the order of `init` among unrelated ones can be seen.
    for each in reversed(packages[:-1]):
        if not packages[-1].reaches(each):
            packages[-1].imports.append(each)
    if chance.random() < 0.4:
        chance.choice(packages).folder = ""
    # Linking takes most of the time, so few packages have tests.
    tested = [packages[-1], *chance.sample(packages[:-1], chance.choice([1, 1, 2]))]
    suites = [_suite(chance, each, [other for other in tested if other is not each]) for each in tested]
    for suite in suites:
        if any(suite.package is other for each in suites for other in each.others):
            suite.hidden.discard("internal" if suite.internal else "external")
    if chance.random() < 0.5:
        packages.append(_package(chance, chance.choice(["spare", "main"]), packages))
    path, language = chance.choice(_MODULE_PATHS), chance.choice(["1.20", "1.21", "1.22", "1.24"])
    return Module(path, language, Package(journal, journal), packages), suites


def with_bug(chance, reference, suites):
    """A copy that fails the tests of one package at least, and the position of the package with the bug."""
    base, packages = copy.deepcopy(reference), reference.packages
    if chance.random() < 0.3:
        # The fix is then of no concern to importers, unless a candidate does more beside it.
        bug, position = edits.change_aside, min(packages.index(each.package) for each in suites)
    else:
        bug = chance.choice([edits.change_constant, edits.change_function, edits.change_generic])
        highest = packages.index(suites[0].package)
        # Often the highest package, so that the fix alone does not rebuild everything.
        position = chance.choice([highest, chance.randint(0, highest)])
    bug(chance, base, base.packages[position])
    return base, position


def _mostly_low(chance, packages):
    weights = [1 + sum(other.reaches(each) for other in packages) for each in packages]
    return chance.choices(packages, weights)[0]


def _fix_with_an_import(chance, reference, position):
    module = copy.deepcopy(reference)
    package = module.packages[position]
    edits.import_library(chance, module, package)
    return Candidate([f"fix the bug, importing {package.blank_imports[-1]}"], source_files(module))


def _edited(chance, base, reference):
    is_fixed = chance.random() < 0.93
    module = copy.deepcopy(reference if is_fixed else base)
    steps = ["fix the bug" if is_fixed else "leave the bug"]
    chosen = chance.choices(edits.HARMLESS, k=chance.choice([0, 1, 1, 2, 3]))
    group = chance.choices([edits.HARMLESS, edits.WRONG, edits.BREAKING], [22, 50, 28])[0]
    for edit in [*chosen, chance.choice(group)]:
        package = _mostly_low(chance, module.packages)
        edit(chance, module, package)
        steps.append(f"{edit.__name__} in {package.name}")
    return Candidate(steps, source_files(module))


def draw_candidates(chance, base, reference, position, count):
    """Each differs from the base and from all others. A longer list starts with the shorter."""
    candidates, seen = [], [source_files(base)]
    while len(candidates) < count:
        if chance.random() < 0.1:
            candidate = _fix_with_an_import(chance, reference, position)
        else:
            candidate = _edited(chance, base, reference)
        if candidate.files not in seen:
            seen.append(candidate.files)
            candidates.append(candidate)
    return candidates
