"""Write the Go that joins each package's sources to the driver. It holds no input and no expected value."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from riido.audit.formats.plan import AuditBuild, AuditedModule, Program
from riido.audit.formats.recipe import AuditSource
from riido.audit.programs.module_copy import ModuleCopy, build_failed
from riido.core import files, records
from riido.golang import command
from riido.golang.build.listing import ListedPackage

GO_SOURCES = Path(__file__).with_name("go")
_DRIVER = "./riidoaudit/driver"
# A package's files start in the order of their names, so this one's `init` comes last.
_ADDED_FILE = "zzz_riido_audit.go"


@dataclass
class _MatchedPackage(ListedPackage):
    # The patterns that named it.
    match: tuple[str, ...] = ()


class _ProgramSource(NamedTuple):
    # The folder of the main package, as `./name` from the module's root.
    main: str
    # The lines of each new file, named in the same way.
    files: dict[str, list[str]]


def variables(count: int) -> list[str]:
    """What a program calls its sources."""
    return [f"RiidoAudit{number}" for number in range(count)]


def _find_packages(copy: ModuleCopy, patterns: Sequence[str]) -> dict[str, ListedPackage]:
    fields = "-json=ImportPath,Name,Dir,Match,GoFiles,Module,Error"
    listing = copy.go(["list", "-e", "-find", fields, "--", *patterns])
    found: dict[str, ListedPackage] = {}
    for package in records.parse(command.as_json_array(listing), list[_MatchedPackage]):
        if package.error:
            raise build_failed(package.error.err)
        found |= dict.fromkeys(package.match, package)
    if unmatched := set(patterns) - found.keys():
        raise build_failed(f"{min(unmatched)} is not a package")
    return found


def _declarations(functions: Sequence[str], *, then: Sequence[str] = ()) -> list[str]:
    """Declare a variable for each function. The statements in `then` end `init`."""
    names = variables(len(functions))
    assignments = [f"{name} = {function}" for name, function in zip(names, functions, strict=True)]
    # Assigned twice: first for its type, then for a variable that the package's own `init` sets.
    declared = [f"var {assignment}" for assignment in assignments]
    body = [f"\t{statement}" for statement in (*assignments, *then)]
    return [*declared, "", "func init() {", *body, "}", ""]


def _serving(functions: Sequence[str]) -> str:
    return f"riidoaudit.Serve({', '.join(variables(len(functions)))})"


def _header(driver: ListedPackage) -> list[str]:
    return ["package main", "", f'import riidoaudit "{driver.import_path}"']


def _main_file(driver: ListedPackage, importing: str, functions: Sequence[str]) -> list[str]:
    main = ["func main() {", f"\t{_serving(functions)}", "}", ""]
    return [*_header(driver), importing, "", *_declarations(functions), *main]


def _program_source(
    package: ListedPackage, functions: Sequence[str], driver: ListedPackage, root: str, number: int
) -> _ProgramSource:
    """`root` is the module's folder in the sandbox."""
    if package.module is None or not package.module.main:
        # Nothing can be added to a dependency, or to the standard library.
        main = f"./riidoaudit{number}"
        lines = _main_file(driver, f'import . "{package.import_path}"', functions)
        return _ProgramSource(main, {f"{main}/main.go": lines})

    folder = "." if package.dir == root else f"./{posixpath.relpath(package.dir, root)}"
    if package.name == "main":
        # A command cannot be imported. The driver takes over before its `main` starts.
        lines = [*_header(driver), "", *_declarations(functions, then=[_serving(functions)])]
        return _ProgramSource(folder, {f"{folder}/{_ADDED_FILE}": lines})

    # Named from inside the package, so that a function need not be exported.
    inside = [f"package {package.name}", "", *_declarations(functions)]
    exported = [f"subject.{name}" for name in variables(len(functions))]
    main = f"{folder}/riidoaudit{number}"
    lines = _main_file(driver, f'import subject "{package.import_path}"', exported)
    return _ProgramSource(main, {f"{folder}/{_ADDED_FILE}": inside, f"{main}/main.go": lines})


def _driver_files() -> dict[str, list[str]]:
    folder = _DRIVER.removeprefix("./")
    tree = files.read_tree(GO_SOURCES / "driver")
    return {f"{folder}/{name}": data.decode().split("\n") for name, data in tree.items()}


def generate(copy: ModuleCopy, module: AuditedModule, sources: Sequence[AuditSource]) -> AuditBuild:
    """Write one program for each package that has a source."""
    generated = _driver_files()
    copy.add(generated)
    patterns = dict.fromkeys(source.package for source in sources)
    packages = _find_packages(copy, [_DRIVER, *patterns])
    by_import_path: dict[str, list[AuditSource]] = {}
    for source in sources:
        by_import_path.setdefault(packages[source.package].import_path, []).append(source)

    programs = []
    for number, members in enumerate(by_import_path.values()):
        package = packages[members[0].package]
        functions = [source.function for source in members]
        written = _program_source(package, functions, packages[_DRIVER], copy.command.root, number)
        for name, lines in written.files.items():
            generated[name.removeprefix("./")] = lines
        programs.append(
            Program(
                main=written.main,
                sources=[source.id for source in members],
                files=[f"{package.dir}/{name}" for name in package.go_files],
            )
        )
    return AuditBuild(
        module=module,
        flags=["-trimpath", "-buildvcs=false", "-ldflags=-s -w"],
        programs=programs,
        generated=generated,
    )
