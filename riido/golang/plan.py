"""What to compile and link, derived from the go command's own account of a module (`go list`)."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from graphlib import TopologicalSorter

from msgspec import Struct, field

from riido.core import records
from riido.core.digests import key
from riido.core.records import Record
from riido.golang import testmain
from riido.golang.command import SOURCE

# A module that names no version has this one.
DEFAULT_LANGUAGE = "1.16"


class _Error(Struct, rename="pascal"):
    err: str
    pos: str = ""


class _Module(Struct, rename="pascal"):
    path: str
    version: str = ""
    sum: str = ""
    go_version: str = ""


class Listed(Struct, rename="pascal"):
    """The fields that riido asks `go list` for."""

    import_path: str
    name: str = ""
    dir: str = ""
    for_test: str = ""
    dep_only: bool = False
    module: _Module | None = None
    go_files: Sequence[str] = ()
    cgo_files: Sequence[str] = ()
    ignored_go_files: Sequence[str] = ()
    s_files: Sequence[str] = ()
    syso_files: Sequence[str] = ()
    embed_patterns: Sequence[str] = ()
    embed_files: Sequence[str] = ()
    test_embed_patterns: Sequence[str] = ()
    x_test_embed_patterns: Sequence[str] = ()
    imports: Sequence[str] = ()
    import_map: Mapping[str, str] | None = None
    deps: Sequence[str] = ()
    godebug: str = field(name="DefaultGODEBUG", default="")
    error: _Error | None = None
    deps_errors: Sequence[_Error] = ()


class Problem(Record, order=True):
    file: str
    line: int
    message: str


class Unit(Record, kw_only=True):
    """One call of the compiler. Its folder is a path in the sandbox, and its files are relative to that."""

    path: str
    folder: str
    language: str
    files: list[str]
    assembly: list[str]
    objects: list[str]
    embeds: dict[str, list[str]]
    # For each import as written: a unit's id, or the path of a package that no candidate can affect.
    imports: dict[str, str]
    # Its inputs within the module, by their names there.
    inputs: list[str]
    # Stands for the result, as long as no input here or below was changed.
    key: str


class Binary(Record, kw_only=True):
    package: str
    folder: str
    main: str
    imports: dict[str, str]
    linked: dict[str, str]
    godebug: str
    build_info: str
    # Whether its compiled main fits every build of the packages under test.
    main_is_portable: bool
    key: str


class Plan(Record, kw_only=True):
    problems: list[Problem]
    # Units come after all that they import.
    units: dict[str, Unit]
    binaries: list[Binary]
    # Units that must compile although no test binary holds them.
    untested: list[str]
    external: list[str]
    in_every_binary: list[str]


def problems_in(output: str) -> list[Problem]:
    """Read a tool's complaints. Those with a place in the module get its file and line."""
    found = []
    for line in re.split(r"\n(?!\t)", output.strip()):
        placed = re.match(rf"(?s)(?:{SOURCE}/)?([^:\n]+):(\d{{1,9}})(?::\d+)?: (.*)", line)
        found.append(Problem(placed[1], int(placed[2]), placed[3]) if placed else Problem("", 0, line))
    return found


def embedded(pattern: str, names: Sequence[str]) -> list[str]:
    """Which of the files that the go command chose belong to one pattern (see package embed)."""
    globs = re.sub(r"\\(.)", r"[\1]", pattern.removeprefix("all:").replace("[^", "[!")).split("/")
    return [
        name
        for name in names
        if len(parts := name.split("/")) >= len(globs)
        and all(map(fnmatchcase, parts, globs))
        and (pattern.startswith("all:") or not any(part[0] in "._" for part in parts[len(globs) :]))
    ]


def _path_of(identifier: str) -> str:
    return identifier.partition(" [")[0]


def _in_module(folder: str, name: str) -> str:
    return f"{folder}/{name}".removeprefix(f"{SOURCE}/")


def _unit(
    package: Listed, listing: Mapping[str, Listed], units: Mapping[str, Unit], hidden: Collection[str]
) -> Unit:
    path = _path_of(package.import_path)
    namesake = listing.get(path)
    visible = [name for name in package.embed_files if _in_module(package.dir, name) not in hidden]
    of_tests = package.test_embed_patterns if package.for_test == path else ()
    if path == f"{package.for_test}_test":
        # The go command gives an external test's patterns only with the package that it tests.
        of_tests = listing[package.for_test].x_test_embed_patterns
    embeds = {pattern: embedded(pattern, package.embed_files) for pattern in of_tests}
    for pattern in package.embed_patterns:
        is_public = namesake and pattern in namesake.embed_patterns
        embeds[pattern] = embedded(pattern, visible if is_public else package.embed_files)
    renamed = package.import_map or {}
    imports = {name: name for name in package.imports if name not in renamed.values()} | dict(renamed)
    version = package.module.go_version if package.module else ""
    names = [*package.go_files, *package.s_files, *package.syso_files, *package.embed_files]
    path = "main" if package.name == "main" and not package.for_test else path
    below = [units[name].key if name in units else name for name in sorted(imports.values())]
    return Unit(
        path=path,
        folder=package.dir,
        language="go" + re.split(r"(?<=^\d\.\d\d)|(?<=^\d\.\d)(?!\d)", version or DEFAULT_LANGUAGE)[0],
        files=[*package.go_files],
        assembly=[*package.s_files],
        objects=[*package.syso_files],
        # The compiler refuses a pattern that is missing here, as the go command does one with no match.
        embeds={pattern: found for pattern, found in embeds.items() if found},
        imports=imports,
        inputs=[_in_module(package.dir, name) for name in names],
        key=key(records.compact([path, package.dir, names, embeds, below])),
    )


def _build_info(main: Listed, listing: Mapping[str, Listed]) -> str:
    """What runtime/debug.ReadBuildInfo shows of the modules."""
    own = main.module.path if main.module else ""
    modules = (listing[name].module for name in main.deps if name in listing)
    used = sorted({f"dep\t{m.path}\t{m.version}\t{m.sum}\n" for m in modules if m and m.path != own})
    return f"path\t{main.import_path}\nmod\t{own}\t(devel)\t\n{''.join(used)}build\t-compiler=gc\n"


def _binary(
    main: Listed, listing: Mapping[str, Listed], units: Mapping[str, Unit], generated: str, corpus: bool
) -> Binary:
    package = main.import_path.removesuffix(".test")
    tested = {_path_of(name): name for name in main.imports if name in units}
    reached = {dependency for name in tested.values() for dependency in listing[name].deps}
    # Tests that start their own binary select tests by flag, and testdeps registers SHA-256 in passing.
    full, extra = corpus or "os/exec" in reached, ["crypto/sha256"] * ("crypto" in reached)
    rewritten = testmain.rewrite(generated, package, [*tested], full=full, extra=extra)
    external_tests = tested.get(f"{package}_test")
    if not rewritten.needs_package and external_tests and package in units[external_tests].imports:
        tested = {f"{package}_test": external_tests}
        rewritten = testmain.rewrite(generated, package, [*tested], full=full, extra=extra)
    needed = reached | {each for name in rewritten.imports for each in (name, *listing[name].deps)}
    unneeded = {testmain.TESTDEPS, *listing[testmain.TESTDEPS].deps} - needed
    linked = {_path_of(name): name for name in sorted({*main.deps} - unneeded - {"unsafe"})}
    build_info = _build_info(main, listing)
    keys = [units[name].key for name in linked.values() if name in units]
    return Binary(
        package=package,
        folder=main.dir,
        main=rewritten.source,
        imports={name: name for name in rewritten.imports} | tested,
        linked=linked,
        godebug=main.godebug,
        build_info=build_info,
        # Main records whether each import has anything to initialise. One that imports testing always has.
        main_is_portable=all("testing" in units[name].imports for name in tested.values()),
        key=key(rewritten.source, main.godebug, build_info, *keys),
    )


def failed(problems: Collection[Problem]) -> Plan:
    return Plan(
        problems=sorted(problems), units={}, binaries=[], untested=[], external=[], in_every_binary=[]
    )


def derive(
    packages: Sequence[Listed],
    read_generated: Callable[[str], str],
    names: Collection[str],
    hidden: Collection[str],
) -> Plan:
    """`names` are the module's files; `hidden`, those that only tests may embed."""
    errors = [error for package in packages for error in (package.error, *package.deps_errors) if error]
    if errors:
        return failed({p for e in errors for p in problems_in(f"{e.pos}: {e.err}" if e.pos else e.err)})
    # Only a generated main has its source outside its folder.
    mains = [package for package in packages if package.go_files and package.go_files[0].startswith("/")]
    listing = {package.import_path: package for package in packages if package not in mains}
    units: dict[str, Unit] = {}
    for name in TopologicalSorter(
        {name: package.imports for name, package in listing.items()}
    ).static_order():
        package = listing.get(name)
        if package and (
            f"{package.dir}/".startswith(f"{SOURCE}/") or any(each in units for each in package.imports)
        ):
            units[name] = _unit(package, listing, units, hidden)
    corpora = {
        f"{SOURCE}/{name}".partition("/testdata/fuzz/")[0] for name in names if "testdata/fuzz/" in name
    }
    binaries = [
        _binary(main, listing, units, read_generated(main.go_files[0]), main.dir in corpora) for main in mains
    ]
    roots = [name for name in units if not (listing[name].dep_only or listing[name].for_test)]
    untested = [name for name in roots if f"{name} [{name}.test]" not in units and units[name].files]
    used = {name for binary in binaries for name in binary.linked.values()}
    used |= {name for unit in units.values() for name in unit.imports.values()}
    external = [name for name in listing if name in used and name not in units and name != "unsafe"]
    harmless = [*listing["testing"].deps] if binaries else []
    return Plan(
        problems=[],
        units=units,
        binaries=binaries,
        untested=untested,
        external=external,
        in_every_binary=harmless,
    )
