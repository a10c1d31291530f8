"""Write the Go that joins each package's sources to the driver. It holds no input and no expected value."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field
from pydantic.alias_generators import to_pascal

from riido.audit.formats.plan import AuditBuild, AuditedModule, Program
from riido.audit.formats.recipe import AuditSource
from riido.audit.programs.workshop import Workshop, build_failed
from riido.core import files, records
from riido.core.records import ForeignRecord

GO_SOURCES = Path(__file__).with_name("go")
_DRIVER = "riidoaudit/driver"
# A package's files start in the order of their names, so this one's `init` comes last.
_JOINT = "zzz_riido_audit.go"


class _Error(ForeignRecord, alias_generator=to_pascal):
    err: str


class _Owner(ForeignRecord, alias_generator=to_pascal):
    main: bool = False


class _Package(ForeignRecord, alias_generator=to_pascal):
    import_path: str = ""
    name: str = ""
    dir: str = ""
    match: list[str] = Field(default_factory=list)
    go_files: list[str] = Field(default_factory=list)
    module: _Owner | None = None
    error: _Error | None = None


def variable(number: int) -> str:
    """What a program calls its source of that number."""
    return f"RiidoAudit{number}"


def _find_packages(shop: Workshop, patterns: Sequence[str]) -> dict[str, _Package]:
    fields = ",".join(map(to_pascal, _Package.model_fields))
    listing = shop.go("list", "-e", "-find", f"-json={fields}", "--", *patterns)
    found: dict[str, _Package] = {}
    # Each object begins at the start of a line, and all that is in it is indented.
    for text in re.split(rb"(?m)^(?=\{)", listing)[1:]:
        package = records.parse(text, _Package)
        if package.error:
            raise build_failed(package.error.err)
        found |= dict.fromkeys(package.match, package)
    if unmatched := set(patterns) - found.keys():
        raise build_failed(f"{min(unmatched)} is not a package")
    return found


def _declarations(expressions: Sequence[str], *, last: Sequence[str] = ()) -> list[str]:
    # Assigned twice: first for its type, then for a variable that the package's own `init` sets.
    pairs = [f"{variable(number)} = {expression}" for number, expression in enumerate(expressions)]
    body = [f"\t{line}" for line in (*pairs, *last)]
    return [*(f"var {pair}" for pair in pairs), "", "func init() {", *body, "}", ""]


def _join(
    package: _Package, functions: Sequence[str], folder: str | None, driver: str, own_folder: str
) -> tuple[str, dict[str, list[str]]]:
    """A program's main package and its files. `folder` is None for a package of another module."""
    names = [variable(number) for number in range(len(functions))]
    header, serve = ["package main", "", f'import riidoaudit "{driver}"'], "riidoaudit.Serve({})"
    serving = [serve.format(", ".join(names))]
    if folder is not None and package.name == "main":
        # A command cannot be imported. The driver takes over before its `main` starts.
        return folder, {f"{folder}/{_JOINT}": [*header, "", *_declarations(functions, last=serving)]}
    main, generated = f"{folder or '.'}/{own_folder}", {}
    if folder is None:
        header.append(f'import . "{package.import_path}"')
    else:
        # From inside the package, so that a function need not be exported.
        generated[f"{folder}/{_JOINT}"] = [f"package {package.name}", "", *_declarations(functions)]
        header.append(f'import subject "{package.import_path}"')
        functions = [f"subject.{name}" for name in names]
    calling = ["func main() {", f"\t{serving[0]}", "}", ""]
    return main, generated | {f"{main}/main.go": [*header, "", *_declarations(functions), *calling]}


def design(shop: Workshop, module: AuditedModule, sources: Sequence[AuditSource]) -> AuditBuild:
    driver_files = files.read_tree(GO_SOURCES / "driver")
    generated = {f"{_DRIVER}/{name}": data.decode().split("\n") for name, data in driver_files.items()}
    shop.lay(generated)
    packages = _find_packages(shop, [f"./{_DRIVER}", *dict.fromkeys(source.package for source in sources)])
    grouped: dict[str, list[AuditSource]] = {}
    for source in sources:
        grouped.setdefault(packages[source.package].import_path, []).append(source)
    programs = []
    for number, members in enumerate(grouped.values()):
        package = packages[members[0].package]
        folder = (
            "." + package.dir.removeprefix(shop.command.root)
            if package.module and package.module.main
            else None
        )
        functions, driver = [source.function for source in members], packages[f"./{_DRIVER}"].import_path
        main, joined = _join(package, functions, folder, driver, f"riidoaudit{number}")
        generated |= {name.removeprefix("./"): lines for name, lines in joined.items()}
        names = [f"{package.dir}/{name}" for name in package.go_files]
        programs.append(Program(main=main, sources=[source.id for source in members], files=names))
    return AuditBuild(
        module=module,
        flags=["-trimpath", "-buildvcs=false", "-ldflags=-s -w"],
        programs=programs,
        generated=generated,
    )
