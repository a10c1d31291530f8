"""What to compile and link, derived from the go command's own account of a module (`go list`)."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec import Struct, field

from riido.core.records.structs import Record
from riido.golang import layout
from riido.golang.build import testmain
from riido.golang.command import SOURCE
from riido.golang.facts import embeds
from riido.golang.modules import go_mod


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
    swig_files: Sequence[str] = ()
    swig_cxx_files: Sequence[str] = field(name="SwigCXXFiles", default=())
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
    # Assembly, objects and cgo, which only the go command builds.
    other_sources: list[str]
    embeds: dict[str, list[str]]
    # For each import as written: a unit's id, or the path of a package that no candidate can affect.
    imports: dict[str, str]

    def named(self, file: str) -> str:
        """A file's name in the module. One from outside keeps its whole path."""
        return f"{self.folder}/{file}".removeprefix(f"{SOURCE}/")

    @property
    def embedded_files(self) -> list[str]:
        return sorted({file for files in self.embeds.values() for file in files})

    @property
    def inputs(self) -> list[str]:
        return [self.named(file) for file in (*self.files, *self.other_sources, *self.embedded_files)]

    @property
    def has_tests(self) -> bool:
        return any(map(layout.is_test_file, self.files))


class Binary(Record, kw_only=True):
    package: str
    folder: str
    main: str
    imports: dict[str, str]
    linked: dict[str, str]
    godebug: str
    build_info: str


class Plan(Record, kw_only=True):
    """No part of riido may rely on the order of `units`: a stored plan has them sorted by name."""

    problems: list[Problem]
    units: dict[str, Unit]
    binaries: list[Binary]
    # Units that must compile although no test binary holds them.
    untested: list[str]
    external: list[str]
    # Whether the module uses something that only the go command knows how to build.
    needs_go_command: bool


def problems_in(output: str) -> list[Problem]:
    """Read a tool's complaints. Those with a place in the module get its file and line."""
    found = []
    for line in re.split(r"\n(?!\t)", output.strip()):
        placed = re.match(rf"(?s)(?:{SOURCE}/)?([^:\n]+):(\d{{1,9}})(?::\d+)?: (.*)", line)
        found.append(Problem(placed[1], int(placed[2]), placed[3]) if placed else Problem("", 0, line))
    return found


def path_of(identifier: str) -> str:
    """A package that is compiled again for another's tests has that one's name in brackets."""
    return identifier.partition(" [")[0]


def _unit(package: Listed, listing: Mapping[str, Listed]) -> Unit:
    path = path_of(package.import_path)
    patterns = [*package.embed_patterns]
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
    renamed = package.import_map or {}
    imports = {name: name for name in package.imports if name not in renamed.values()} | dict(renamed)
    imports.pop("unsafe", None)
    version = package.module.go_version if package.module else ""
    others = (
        package.s_files,
        package.syso_files,
        package.cgo_files,
        package.swig_files,
        package.swig_cxx_files,
    )
    return Unit(
        path="main" if package.name == "main" and not package.for_test else path,
        folder=package.dir,
        language=f"go{go_mod.language_of(version)}",
        files=[*package.go_files],
        other_sources=[file for files in others for file in files],
        embeds=embedded,
        imports=imports,
    )


def _build_info(main: Listed, listing: Mapping[str, Listed]) -> str:
    """What runtime/debug.ReadBuildInfo shows of the modules."""
    own = main.module.path if main.module else ""
    modules = (listing[name].module for name in main.deps if name in listing)
    used = sorted({f"dep\t{m.path}\t{m.version}\t{m.sum}\n" for m in modules if m and m.path != own})
    return f"path\t{main.import_path}\nmod\t{own}\t(devel)\t\n{''.join(used)}build\t-compiler=gc\n"


def _binary(main: Listed, listing: Mapping[str, Listed], generated: str, has_corpus: bool) -> Binary:
    def with_dependencies(names: Collection[str]) -> set[str]:
        return {each for name in names for each in (name, *listing[name].deps)}

    imports, linked = {*main.imports}, {*main.deps}
    used = with_dependencies(imports - {testmain.TESTDEPS})
    # These select tests by flag: TestMain, and tests that start their own binary.
    if not (has_corpus or testmain.has_test_main(generated) or "os/exec" in used):
        # testdeps registers SHA-256 in passing.
        stand_in = "crypto/sha256" if "crypto" in used else "testing"
        generated = testmain.without_testdeps(generated, stand_in)
        imports = imports - {testmain.TESTDEPS} | {stand_in}
        linked -= with_dependencies([testmain.TESTDEPS]) - with_dependencies(imports)
    return Binary(
        package=main.import_path.removesuffix(".test"),
        folder=main.dir,
        main=generated,
        imports={path_of(name): name for name in sorted(imports)},
        linked={path_of(name): name for name in sorted(linked - {"unsafe"})},
        godebug=main.godebug,
        build_info=_build_info(main, listing),
    )


def failed(problems: Collection[Problem]) -> Plan:
    return Plan(
        problems=sorted(problems), units={}, binaries=[], untested=[], external=[], needs_go_command=False
    )


def derive(packages: Sequence[Listed], read_generated: Callable[[str], str], names: Collection[str]) -> Plan:
    """`names` are the module's files."""
    errors = [error for package in packages for error in (package.error, *package.deps_errors) if error]
    if errors:
        return failed({p for e in errors for p in problems_in(f"{e.pos}: {e.err}" if e.pos else e.err)})
    # Only a generated main has its source outside its folder.
    mains = [package for package in packages if package.go_files and package.go_files[0].startswith("/")]
    listing = {package.import_path: package for package in packages if package not in mains}
    own = {name for name, package in listing.items() if f"{package.dir}/".startswith(f"{SOURCE}/")}
    # A dependency may import the module in turn.
    units = {
        name: _unit(package, listing)
        for name, package in listing.items()
        if name in own or not own.isdisjoint(package.deps)
    }
    corpora = {
        f"{SOURCE}/{name}".partition("/testdata/fuzz/")[0] for name in names if "testdata/fuzz/" in name
    }
    binaries = [
        _binary(main, listing, read_generated(main.go_files[0]), main.dir in corpora) for main in mains
    ]
    roots = [name for name in units if not (listing[name].dep_only or listing[name].for_test)]
    used = {name for binary in binaries for name in binary.linked.values()}
    used |= {name for unit in units.values() for name in unit.imports.values()}
    has_profile = any(
        listing[name].name == "main" and units[name].named("default.pgo") in names for name in roots
    )
    return Plan(
        problems=[],
        units=units,
        binaries=binaries,
        untested=[name for name in roots if f"{name} [{name}.test]" not in units and units[name].files],
        external=[name for name in listing if name in used and name not in units],
        needs_go_command=has_profile or any(unit.other_sources for unit in units.values()),
    )
