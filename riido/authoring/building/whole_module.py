"""A task's `mutable` where its scope is the whole module: all Go, but for what judges a candidate.

A lock finds the usual test support by itself. What is closed here would pass for ordinary code: a package
that only this task's tests rely on, and Go files that tests read as data.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from posixpath import join
from typing import NamedTuple

from riido.authoring.solved import modules, scope
from riido.authoring.solved.go_files import GoParser, ParsedFile
from riido.authoring.solved.other_files import OtherFiles
from riido.authoring.solved.roles import is_fixture, role
from riido.authoring.solved.split import SolvedWork
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.facts.source_facts import describe_texts
from riido.golang.layout import folder_of, folders_above
from riido.golang.modules.module_tree import ModuleTree
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain
from riido.verify.candidate.imports import OwnPackages
from riido.verify.locking import support
from riido.verify.locking.support import GoFile

_FILE_NAME = re.compile(rb"[\w.+-]+")
# New packages go there, so a test that happens to hold the word must not close them.
_HOMES_OF_PACKAGES = ("internal", "pkg")


class _Packages(NamedTuple):
    """By folder."""

    under_test: set[str]
    helpers: set[str]


def _read_imports(toolchain: Toolchain, tree: Tree, tested: Collection[str]) -> list[GoFile]:
    texts = {}
    for name in filter(layout.is_code, tree):
        is_built = not layout.is_test_file(name) or folder_of(name) in tested
        if is_built and modules.vendoring(name, tree) is None:
            texts[name] = tree[name]
    if len({*map(folder_of, texts)}) == 1:
        return []
    go_mods = ModuleTree.of(toolchain, tree)
    own = OwnPackages(tree, lambda folder: go_mods.go_mod(folder).path)
    found = []
    for name, file in describe_texts(Toolbox(toolchain), texts).items():
        paths = {each.path for each in file.imports}
        found.append(GoFile(name, "testing" in paths, own.folders_at(paths)))
    return found


def _closure(start: Iterable[str], imports: Mapping[str, set[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = imports.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _sort_packages(files: Sequence[GoFile], changed: Collection[str], tested: Collection[str]) -> _Packages:
    """A package that the tests import is under test if the change is felt through it, and else a helper."""
    by_code: dict[str, set[str]] = {}
    by_any: dict[str, set[str]] = {}
    importers: dict[str, set[str]] = {}
    for file in files:
        folder = folder_of(file.name)
        by_any.setdefault(folder, set()).update(file.imported)
        if not (file.imports_testing or layout.is_test_file(file.name)):
            by_code.setdefault(folder, set()).update(file.imported)
            for imported in file.imported:
                importers.setdefault(imported, set()).add(folder)
    changed_folders = {folder_of(name) for name in changed if name.endswith(".go")}
    linked = _closure(tested, by_any)
    reaching = _closure({*changed_folders, *tested}, importers)
    public = {folder.removesuffix("/") for folder in support.under_test(files, changed)} & reaching
    between = _closure(public, by_code) & reaching & linked
    under_test = _closure({*changed_folders, *tested, *between}, by_code)
    return _Packages(under_test, linked - under_test)


def _spelled_parts(file: ParsedFile) -> set[str]:
    imported = {spec.quoted_path.offset for spec in file.imports()}
    strings = (each for each in file.outline.tokens if each.kind == "STRING" and each.offset not in imported)
    return {part for token in strings for part in token.text[1:-1].split("/")}


def _named_by(tests: Iterable[ParsedFile], paths: Iterable[str]) -> set[str]:
    """Those paths that the strings of one test file spell, from its folder or from the root."""
    by_last_part: dict[str, list[str]] = {}
    for path in paths:
        by_last_part.setdefault(path.rpartition("/")[2], []).append(path)
    found = set()
    for file in tests:
        spelled = _spelled_parts(file)
        for path in (path for part in spelled for path in by_last_part.get(part, ())):
            if spelled.issuperset(path.removeprefix(f"{file.folder}/").split("/")):
                found.add(path)
    return found


def _read_as_data(
    tests: Sequence[ParsedFile], others: Collection[str], under_test: Collection[str]
) -> Iterator[str]:
    """Patterns for those of the other Go files that tests may read, or build and run."""
    holding_code = {above for folder in under_test for above in folders_above(f"{folder}/")}
    folders = {folder for name in others for folder in folders_above(name)} - holding_code - {""}
    named = _named_by(tests, [*folders, *others])
    closed = {
        folder
        for folder in folders
        if is_fixture(f"{folder}/") or (folder in named and folder not in _HOMES_OF_PACKAGES)
    }
    for folder in closed:
        if closed.isdisjoint(folders_above(folder)):
            yield f"{scope.exact_pattern(folder)}/**/*.go"
    for name in others:
        if name in named and closed.isdisjoint(folders_above(name)):
            yield scope.exact_pattern(name)


def _vendor_patterns(tree: Tree) -> Iterator[str]:
    for folder in {modules.vendoring(name, tree) for name in tree}:
        if folder is not None:
            yield scope.exact_pattern(join(folder, "vendor")) + "/**"


def _data_of_code(
    parser: GoParser, tree: Tree, judges: Sequence[str], under_test: Collection[str]
) -> set[str]:
    """The files that the code under test names, while the tests name neither them nor their folder."""
    code = [name for name in tree if folder_of(name) in under_test and role(name) == "source"]
    words = {name: set(_FILE_NAME.findall(tree[name])) for name in code if name.endswith(".go")}
    all_words = set().union(*words.values())
    data = {}
    for name in tree:
        word = name.rpartition("/")[2].encode(errors="replace")
        if word in all_words and role(name) == "data" and not is_fixture(name):
            data[name] = word
    wanted = set(data.values())
    naming = [name for name in words if not wanted.isdisjoint(words[name])]
    named = _named_by(parser.valid_files(tree, naming), data)
    if not named:
        return named
    of_tests = _named_by(parser.valid_files(tree, judges), {*named, *map(folder_of, named)} - {""})
    return {name for name in named if name not in of_tests and folder_of(name) not in of_tests}


def _compiled_with_go(uses: OtherFiles, tree: Tree, under_test: Collection[str]) -> list[str]:
    beside = [name for name in tree if folder_of(name) in under_test and name.endswith(layout.OTHER_SOURCES)]
    return [name for name in beside if role(name) == "source" or uses.is_compiled(name)]


def mutable(
    toolchain: Toolchain, work: SolvedWork, packages: Sequence[str] | None, stand_ins: Tree
) -> list[str]:
    """`packages` are those that the task tests."""
    tree = {**work.solved, **work.contract, **stand_ins}
    exact = [package for package in packages or () if "..." not in package]
    tested = {*map(scope.folder_of_package, [*work.packages(), *exact])}
    under_test, helpers = _sort_packages(_read_imports(toolchain, tree, tested), work.reference, tested)
    tests_all = packages is None or len(exact) < len(packages)
    judges, others = [], []
    for name in tree:
        if not layout.is_code(name) or modules.vendoring(name, tree) is not None:
            continue
        folder, is_test = folder_of(name), layout.is_test_file(name)
        if folder in helpers or (is_test and (tests_all or folder in tested)):
            judges.append(name)
        elif (
            not is_test
            and name not in work.reference
            and (folder not in under_test or layout.opts_out(tree[name]))
        ):
            others.append(name)

    parser = GoParser(toolchain)
    closed = {scope.exact_pattern(folder).removesuffix("/") + "/*.go" for folder in helpers}
    if others:
        closed.update(_read_as_data(parser.valid_files(tree, judges), others, under_test))
    if not any(role(name) == "module" or layout.is_in_vendor(name) for name in work.reference):
        closed.update(_vendor_patterns(tree))

    uses = OtherFiles(toolchain, tree)
    inputs = set(_compiled_with_go(uses, tree, under_test))
    for name in _data_of_code(parser, tree, judges, under_test):
        # An embedded file is as open as the code that embeds it.
        if not (uses.is_embedded(name, "source") or uses.is_embedded(name, "test")):
            inputs.add(name)
    not_go = [name for name in work.reference if not name.endswith(".go") or layout.is_in_vendor(name)]
    opened = scope.mutable_patterns([*not_go, *inputs - work.contract.keys()], work.solved)
    return [
        "*.go",
        *(each for each in opened if not each.endswith(".go")),
        *(f"!{each}" for each in sorted(closed)),
    ]
