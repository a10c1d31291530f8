"""Derive a plan from the go command's own account of a module (`go list`), and keep it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from riido.core import records
from riido.core.digests import key
from riido.golang.build import testmain
from riido.golang.build.listing import ListedPackage
from riido.golang.build.plan import Binary, CompilePlan, Unit, path_of
from riido.golang.build.problems import BuildProblem, problems_in
from riido.golang.build.project import Project, Workspace
from riido.golang.build.workspace_command import WorkspaceCommand
from riido.golang.command import SOURCE
from riido.golang.facts import embeds
from riido.golang.modules import go_mod

# By identifier.
Listing = Mapping[str, ListedPackage]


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
    return imports


def _unit(package: ListedPackage, listing: Listing) -> Unit:
    is_command = package.name == "main" and not package.for_test
    version = package.module.go_version if package.module else ""
    return Unit(
        path="main" if is_command else path_of(package.import_path),
        folder=package.dir,
        language=f"go{go_mod.language_of(version)}",
        files=list(package.go_files),
        other_sources=[
            *package.s_files,
            *package.syso_files,
            *package.cgo_files,
            *package.swig_files,
            *package.swig_cxx_files,
        ],
        embeds=_embeds(package, listing),
        imports=_imports(package),
    )


def _units(listing: Listing) -> dict[str, Unit]:
    """The source's own packages, and the dependencies that import one of those in turn."""
    own = {name for name, package in listing.items() if package.is_in_source}
    units = {}
    for name, package in listing.items():
        if name in own or not own.isdisjoint(package.deps):
            units[name] = _unit(package, listing)
    return units


def _build_info(main: ListedPackage, listing: Listing) -> str:
    """What runtime/debug.ReadBuildInfo shows of the modules."""
    own = main.module.path if main.module else ""
    dependencies = set()
    for name in main.deps:
        module = listing[name].module if name in listing else None
        if module and module.path != own:
            dependencies.add(f"dep\t{module.path}\t{module.version}\t{module.sum}\n")
    start = f"path\t{main.import_path}\nmod\t{own}\t(devel)\t\n"
    return start + "".join(sorted(dependencies)) + "build\t-compiler=gc\n"


def _with_dependencies(names: Iterable[str], listing: Listing) -> set[str]:
    found: set[str] = set()
    for name in names:
        found.update([name], listing[name].deps)
    return found


def _binary(main: ListedPackage, listing: Listing, source: str, *, has_corpus: bool) -> Binary:
    imports, linked = set(main.imports), set(main.deps)
    used = _with_dependencies(imports - {testmain.TESTDEPS}, listing)
    # TestMain, and a test that starts its own binary, may select tests by flag.
    needs_testdeps = has_corpus or testmain.has_test_main(source) or "os/exec" in used
    if not needs_testdeps:
        # testdeps registers SHA-256 in passing.
        stand_in = "crypto/sha256" if "crypto" in used else "testing"
        source = testmain.without_testdeps(source, stand_in)
        imports = (imports - {testmain.TESTDEPS}) | {stand_in}
        linked -= _with_dependencies([testmain.TESTDEPS], listing) - _with_dependencies(imports, listing)
    return Binary(
        package=main.import_path.removesuffix(".test"),
        folder=main.dir,
        main=source,
        imports={path_of(name): name for name in sorted(imports)},
        linked={path_of(name): name for name in sorted(linked - {"unsafe"})},
        godebug=main.godebug,
        build_info=_build_info(main, listing),
    )


def _folders_with_corpus(names: Iterable[str]) -> set[str]:
    """The packages that have stored inputs for a fuzz test."""
    folders = set()
    for name in names:
        folder, is_in_corpus, _ = f"{SOURCE}/{name}".partition("/testdata/fuzz/")
        if is_in_corpus:
            folders.add(folder)
    return folders


def _external(listing: Listing, units: Mapping[str, Unit], binaries: Iterable[Binary]) -> list[str]:
    used: set[str] = set()
    for binary in binaries:
        used.update(binary.linked.values())
    for unit in units.values():
        used.update(unit.imports.values())
    return [name for name in listing if name in used and name not in units]


def _problems(packages: Iterable[ListedPackage]) -> list[BuildProblem]:
    found: set[BuildProblem] = set()
    for package in packages:
        for error in filter(None, (package.error, *package.deps_errors)):
            found.update(problems_in(f"{error.pos}: {error.err}" if error.pos else error.err))
    return list(found)


def _derive(
    packages: Sequence[ListedPackage], read_generated: Callable[[str], str], names: Collection[str]
) -> CompilePlan:
    """`names` are the module's files."""
    if problems := _problems(packages):
        return CompilePlan.failed(problems)
    listing = {package.import_path: package for package in packages if not package.is_test_main}
    units = _units(listing)
    with_corpus = _folders_with_corpus(names)
    binaries = []
    for package in packages:
        if package.is_test_main:
            source = read_generated(package.go_files[0])
            binaries.append(_binary(package, listing, source, has_corpus=package.dir in with_corpus))
    asked_for = [name for name in units if not (listing[name].dep_only or listing[name].for_test)]
    commands = [units[name] for name in asked_for if listing[name].name == "main"]
    has_profile = any(unit.named("default.pgo") in names for unit in commands)
    return CompilePlan(
        problems=[],
        units=units,
        binaries=binaries,
        untested=[name for name in asked_for if f"{name} [{name}.test]" not in units and units[name].files],
        external=_external(listing, units, binaries),
        needs_go_command=has_profile or any(unit.other_sources for unit in units.values()),
    )


def _new_plan(project: Project, workspace: Workspace) -> CompilePlan:
    go = WorkspaceCommand(project, workspace)
    packages = go.list_packages()
    if isinstance(packages, str):
        return CompilePlan.failed(problems_in(packages))
    return _derive(packages, go.read_generated, {*project.visible, *workspace.changes})


def plan_of(project: Project, workspace: Workspace, headers: object) -> CompilePlan:
    """Return the go command's answer, reused while `headers`, all that it depends on, are the same."""
    name = key("plan", records.compact(headers))
    if known := project.recall(name, CompilePlan):
        return known
    made = _new_plan(project, workspace)
    if not made.problems:
        project.remember(name, made)
    return made
