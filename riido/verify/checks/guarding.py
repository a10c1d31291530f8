"""Run the guard on each package that some files are built into."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

from riido.core.text import printable
from riido.golang.build.plan import Unit, path_of
from riido.golang.layout import folder_of
from riido.verify.candidate_build import CandidateBuild
from riido.verify.checks import guard
from riido.verify.verdict import Diagnostic

# The keys of the guard's findings, by the folder of the package that has them.
Allowed = Mapping[str, Collection[str]]


def _in_package(
    build: CandidateBuild, identifier: str, unit: Unit, inputs: tuple[str, ...]
) -> Iterator[guard.Finding]:
    prepared = build.prepared
    sources = [name for name in unit.sources if name in inputs]
    go_files = [name for name in sources if name.endswith(".go")]
    described = prepared.originals(name for name in go_files if name not in build.files) | build.files
    linked = [name for name in go_files if name not in described]
    described |= prepared.describe(build.workspace.tree, linked)
    for name in sources:
        if name in described:
            used = partial(prepared.used_by_tests, folder_of(name), described[name].package)
            yield from guard.in_file(name, described[name], unit.language, used)
        elif name in map(unit.named, unit.c_sources):
            yield from guard.in_c_source(name)
        elif name not in go_files:
            yield guard.in_other_source(name)
    embedded = (prepared.project.real_name(unit.named(file)) for file in unit.embedded_files)
    for name in filter(prepared.scope.judges, embedded):
        message = f"embeds {printable(name)}, which belongs to the tests"
        yield guard.Finding(f"embed {name}", Diagnostic(message=message, file=inputs[0]))
    if package := build.examine(identifier, inputs):
        yield from guard.in_package(path_of(identifier), package, is_command=unit.path == "main")
        for error in package.errors:
            message = f"the type checker cannot follow this: {printable(error.name)}"
            yield guard.Finding("types", Diagnostic(message=message, file=error.file, line=error.line))


def findings(build: CandidateBuild, names: Collection[str]) -> Iterator[tuple[str, guard.Finding]]:
    """Run the guard on those of the files that are built. Each finding comes with its package's folder."""
    for identifier, unit, inputs in build.packages_built_from(names):
        for finding in _in_package(build, identifier, unit, inputs):
            if not (unit.cgo_files and finding.key in guard.WITH_CGO):
                yield folder_of(unit.named("file")) or ".", finding
    if any(unit.other_sources for unit in build.plan.units.values()):
        for name in names:
            if name.endswith(".h"):
                yield folder_of(name) or ".", guard.in_other_source(name)


def unallowed(build: CandidateBuild, allowed: Allowed | None) -> Iterator[Diagnostic]:
    """With None all is allowed. Looking still shows that each changed package compiles without its tests."""
    for folder, finding in findings(build, build.changes):
        if allowed is not None and finding.key not in allowed.get(folder, ()):
            yield finding.diagnostic
