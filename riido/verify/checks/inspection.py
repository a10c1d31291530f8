"""The checks that need no build: syntax, shape, the guard and format."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

from riido.core.text import printable
from riido.golang.build.plan import Unit, path_of
from riido.golang.layout import folder_of
from riido.task.definition import Shape
from riido.verify.candidate.reading import clean
from riido.verify.candidate_build import Trial
from riido.verify.checks import guard, shape
from riido.verify.rules import require
from riido.verify.verdict import Diagnostic

# The keys of the guard's findings, by the folder of the package that has them.
Allowed = Mapping[str, Collection[str]]


def _packages(trial: Trial, names: Collection[str]) -> Iterator[tuple[str, Unit, tuple[str, ...]]]:
    """Each package that is built from some of the files, without its tests, and those files."""
    seen = set()
    # A package's own name sorts before those of its copies for other packages' tests.
    for identifier, unit in sorted(trial.plan.units.items()):
        if unit.folder in seen or unit.has_tests:
            continue
        if inputs := tuple(name for name in unit.inputs if name in names):
            seen.add(unit.folder)
            yield identifier, unit, inputs


def _in_package(
    trial: Trial, identifier: str, unit: Unit, inputs: tuple[str, ...]
) -> Iterator[guard.Finding]:
    bench = trial.bench
    sources = [unit.named(file) for file in (*unit.files, *unit.other_sources) if unit.named(file) in inputs]
    go_files = [name for name in sources if name.endswith(".go")]
    described = bench.originals(name for name in go_files if name not in trial.files) | trial.files
    for name in sources:
        if name in described:
            used = partial(bench.used_by_tests, folder_of(name), described[name].package)
            yield from guard.in_file(name, described[name], unit.language, used)
        elif name not in go_files:
            yield guard.in_other_source(name)
    for name in filter(bench.scope.judges, map(unit.named, unit.embedded_files)):
        message = f"embeds {printable(name)}, which belongs to the tests"
        yield guard.Finding(f"embed {name}", Diagnostic(message=message, file=inputs[0]))
    if package := trial.examine(identifier, inputs):
        yield from guard.in_package(path_of(identifier), package, is_command=unit.path == "main")
        for error in package.errors:
            message = f"the type checker cannot follow this: {printable(error.name)}"
            yield guard.Finding("types", Diagnostic(message=message, file=error.file, line=error.line))


def findings(trial: Trial, names: Collection[str]) -> Iterator[tuple[str, guard.Finding]]:
    """Run the guard on those of the files that are built. Each finding comes with its package's folder."""
    for identifier, unit, inputs in _packages(trial, names):
        for finding in _in_package(trial, identifier, unit, inputs):
            yield folder_of(unit.named("file")) or ".", finding
    if any(unit.other_sources for unit in trial.plan.units.values()):
        for name in names:
            if name.endswith(".h"):
                yield folder_of(name) or ".", guard.in_other_source(name)


def unallowed(trial: Trial, allowed: Allowed) -> Iterator[Diagnostic]:
    for folder, finding in findings(trial, trial.changes):
        if finding.key not in allowed.get(folder, ()):
            yield finding.diagnostic


def _unsupported_text(trial: Trial, supported: Shape) -> Iterator[Diagnostic]:
    if supported.imports == "unchanged":
        for name, file in trial.files.items():
            yield from shape.changed_imports(name, trial.originals.get(name), file)
    if not supported.append_function:
        return
    for index, (name, data) in enumerate(trial.changes.items()):
        if index or data is None or name not in trial.originals:
            yield Diagnostic(
                message="the change must be one function, appended to one file", file=name, line=1
            )
        else:
            texts = [clean(name, trial.bench.project.source[name]), trial.originals[name].formatted]
            yield from shape.not_appended(name, [text for text in texts if text], data, trial.files[name])


def _unsupported_body(trial: Trial, supported: Shape) -> Iterator[Diagnostic]:
    if not supported.append_function:
        return
    for identifier, _, inputs in _packages(trial, trial.changes):
        if (package := trial.examine(identifier, inputs)) and not package.errors:
            line = trial.files[inputs[0]].declarations[-1].line
            yield from shape.unsupported_body(inputs[0], supported, path_of(identifier), package, line)


def _unformatted(trial: Trial) -> Iterator[Diagnostic]:
    for name, file in trial.files.items():
        before = trial.originals.get(name)
        is_excused = trial.bench.definition.format == "changed" and before and before.unformatted
        if file.unformatted and not is_excused:
            yield Diagnostic(message="gofmt would change this", file=name, line=file.unformatted)


def inspect(trial: Trial, allowed: Allowed | None) -> None:
    """With `allowed` None, the guard allows all that it finds."""
    errors = ((name, error) for name, file in trial.files.items() for error in file.errors)
    faults = (
        Diagnostic(message=printable(error.name[:2000]), file=name, line=error.line) for name, error in errors
    )
    require("syntax", "rejected", "syntax_error", faults)
    supported = trial.bench.definition.shape or Shape()
    require("shape", "verifier_unknown", "unsupported_shape", _unsupported_text(trial, supported))
    require("shape", "verifier_unknown", "unsupported_shape", _unsupported_body(trial, supported))
    # Even where all is allowed, this shows that each changed package compiles without its tests.
    guarded = list(unallowed(trial, allowed or {}))
    if allowed is not None:
        require("shape", "verifier_unknown", "guarded_construct", guarded)
    require("format", "rejected", "not_formatted", _unformatted(trial))
