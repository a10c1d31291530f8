"""Derive a plan from the go command's own account of a module (`go list`), and keep it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from riido.core import records
from riido.core.digests import key
from riido.golang.build.binaries import build_info, testmain
from riido.golang.build.listing import ListedPackage
from riido.golang.build.plan import Binary, CompilePlan, External, Unit, path_of
from riido.golang.build.problems import BuildProblem, problems_in
from riido.golang.build.project import Project
from riido.golang.build.settings import BuildSettings
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.build.workspace_command import WorkspaceCommand
from riido.golang.command import SOURCE
from riido.golang.facts import embeds
from riido.golang.modules import go_mod

# By identifier.
Listing = Mapping[str, ListedPackage]


class _Source(NamedTuple):
    """What one root's list of packages was made from."""

    root: int
    settings: BuildSettings
    # The tree's files.
    names: Collection[str]
    read_generated: Callable[[str], str]

    def identifier(self, listed: str) -> str:
        """Two roots may build one package from different versions of its dependencies."""
        return f"{listed} [root {self.root}]" if self.root else listed


def _embeds(package: ListedPackage, listing: Listing) -> dict[str, list[str]]:
    path = path_of(package.import_path)
    patterns = list(package.embed_patterns)
    if package.for_test == path:
        patterns += package.test_embed_patterns
    elif path == f"{package.for_test}_test":
        # The go command gives an external test's patterns only with the package that it tests.
        patterns += listing[package.for_test].x_test_embed_patterns
    embedded = {}
    for pattern in patterns:
        # The compiler refuses a pattern that is missing here, as the go command does one with no match.
        if found := [name for name in package.embed_files if embeds.matches(pattern, name)]:
            embedded[pattern] = found
    return embedded


def _imports(package: ListedPackage) -> dict[str, str]:
    imports = {name: name for name in package.imports if name not in package.import_map.values()}
    imports |= package.import_map
    imports.pop("unsafe", None)
    imports.pop("C", None)
    return imports


def _unit(package: ListedPackage, listing: Listing, source: _Source) -> Unit:
    is_command = package.name == "main" and not package.for_test
    version = package.module.go_version if package.module else ""
    return Unit(
        path="main" if is_command else path_of(package.import_path),
        folder=package.dir,
        root=source.root,
        language=f"go{go_mod.language_of(version)}",
        files=list(package.go_files),
        cgo_files=list(package.cgo_files),
        c_sources=[*package.c_files, *package.cxx_files, *package.m_files, *package.f_files],
        other_sources=[*package.s_files, *package.syso_files, *package.swig_files, *package.swig_cxx_files],
        embeds=_embeds(package, listing),
        imports={path: source.identifier(name) for path, name in _imports(package).items()},
    )


def _changeable(listing: Listing) -> list[str]:
    """The source's own packages, and the dependencies that import one of those in turn."""
    own = {name for name, package in listing.items() if package.is_in_source}
    return [name for name, package in listing.items() if name in own or not own.isdisjoint(package.deps)]


def _with_dependencies(names: Iterable[str], listing: Listing) -> set[str]:
    found: set[str] = set()
    for name in names:
        found.update([name], listing[name].deps)
    return found


def _binary(main: ListedPackage, listing: Listing, source: _Source, *, has_corpus: bool) -> Binary:
    text = source.read_generated(main.go_files[0])
    imports, linked = set(main.imports), set(main.deps)
    used = _with_dependencies(imports - {testmain.TESTDEPS}, listing)
    # TestMain, and a test that starts its own binary, may select tests by flag.
    needs_testdeps = has_corpus or testmain.has_test_main(text) or "os/exec" in used
    if not needs_testdeps:
        # testdeps registers SHA-256 in passing.
        stand_in = "crypto/sha256" if "crypto" in used else "testing"
        text = testmain.without_testdeps(text, stand_in)
        imports = (imports - {testmain.TESTDEPS}) | {stand_in}
        linked -= _with_dependencies([testmain.TESTDEPS], listing) - _with_dependencies(imports, listing)
    return Binary(
        package=main.import_path.removesuffix(".test"),
        folder=main.dir,
        root=source.root,
        main=text,
        imports={path_of(name): source.identifier(name) for name in sorted(imports)},
        linked={path_of(name): source.identifier(name) for name in sorted(linked - {"unsafe"})},
        godebug=main.godebug,
        build_info=build_info.text(
            main, (listing[name] for name in main.deps if name in listing), source.settings
        ),
    )


def _folders_with_corpus(names: Iterable[str]) -> set[str]:
    """The packages that have stored inputs for a fuzz test."""
    folders = set()
    for name in names:
        folder, is_in_corpus, _ = f"{SOURCE}/{name}".partition("/testdata/fuzz/")
        if is_in_corpus:
            folders.add(folder)
    return folders


def _library_keys(external: Listing) -> dict[str, str]:
    """A module's sum fixes its files. The go command lists each package after those that it imports."""
    keys: dict[str, str] = {}
    for name, package in external.items():
        if package.standard:
            keys[name] = key(name)
        else:
            imported = [keys[each] for each in package.imports if each != "C"]
            keys[name] = key(name, package.dir, repr(package.module), *imported)
    return keys


def _external(
    listing: Listing, source: _Source, units: Mapping[str, Unit], binaries: Iterable[Binary]
) -> dict[str, External]:
    used: set[str] = set()
    for binary in binaries:
        used.update(binary.linked.values())
    for unit in units.values():
        used.update(unit.imports.values())
    external = {name: package for name, package in listing.items() if source.identifier(name) not in units}
    found = {}
    for name, library_key in _library_keys(external).items():
        if (identifier := source.identifier(name)) in used:
            found[identifier] = External(name, source.root, library_key)
    return found


def _problems(packages: Iterable[ListedPackage]) -> list[BuildProblem]:
    found: set[BuildProblem] = set()
    for package in packages:
        for error in filter(None, (package.error, *package.deps_errors)):
            found.update(problems_in(f"{error.pos}: {error.err}" if error.pos else error.err))
    return list(found)


def _derive(packages: Sequence[ListedPackage], source: _Source) -> CompilePlan:
    if problems := _problems(packages):
        return CompilePlan.failed(problems)
    listing = {package.import_path: package for package in packages if not package.is_test_main}
    listed = {name: _unit(listing[name], listing, source) for name in _changeable(listing)}
    units = {source.identifier(name): unit for name, unit in listed.items()}
    with_corpus = _folders_with_corpus(source.names)
    mains = [package for package in packages if package.is_test_main]
    binaries = [_binary(main, listing, source, has_corpus=main.dir in with_corpus) for main in mains]
    folders = {binary.folder for binary in binaries}
    asked_for = [name for name in listed if not (listing[name].dep_only or listing[name].for_test)]
    untested = [name for name in asked_for if f"{name} [{name}.test]" not in listed and listed[name].go_files]
    # A profile changes only how its own command is compiled.
    tested = [name for name in asked_for if listing[name].name == "main" and listing[name].dir in folders]
    has_profile = any(listed[name].named("default.pgo") in source.names for name in tested)
    is_all_go = not any(unit.cgo_files or unit.other_sources for unit in units.values())
    # The linker takes in the C of Go's own library by itself. Any other needs the C compiler's linker.
    links_c = any(package.uses_cgo and not package.standard for package in listing.values())
    return CompilePlan(
        problems=[],
        units=units,
        binaries=binaries,
        untested=[source.identifier(name) for name in untested],
        external=_external(listing, source, units, binaries),
        needs_go_command=has_profile or not is_all_go or links_c,
    )


def _new_plan(project: Project, workspace: Workspace, root: int) -> CompilePlan:
    go = WorkspaceCommand(project, workspace, root)
    packages = go.list_packages()
    if isinstance(packages, str):
        return CompilePlan.failed(problems_in(packages))
    names = {*project.visible, *project.special.links, *workspace.changes}
    plan = _derive(packages, _Source(root, project.settings, names, go.read_generated))
    plan.modules = project.modules.providing(package.import_path for package in packages)
    return plan


def plan_of(project: Project, workspace: Workspace, headers: object) -> CompilePlan:
    """Return the go command's answer, reused while `headers`, all that it depends on, are the same."""
    name = key("plan", repr(project.patterns), project.modules.name, records.compact(headers))
    if known := project.recall(name, CompilePlan):
        project.modules.needed.update(known.modules)
        return known
    made = CompilePlan.joined([_new_plan(project, workspace, root) for root in range(len(project.roots))])
    if not made.problems:
        project.remember(name, made)
    return made
