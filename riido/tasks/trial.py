"""One set of changes on its way through the checks, from syntax to running the tests."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from riido.core.digests import key
from riido.core.text import printable
from riido.core.threads import in_order
from riido.golang import reach
from riido.golang.builder import Build
from riido.golang.command import SOURCE
from riido.golang.facts import PackageFacts
from riido.golang.plan import Binary, Plan, Problem, Unit
from riido.golang.project import Workspace
from riido.golang.testrun import Results, run_tests
from riido.tasks import guard, shape
from riido.tasks.candidate import clean
from riido.tasks.definition import Shape
from riido.tasks.ruling import Stop, require
from riido.tasks.scope import folder_of
from riido.tasks.verdict import Diagnostic
from riido.tasks.workbench import Workbench

T = TypeVar("T")
_ASSEMBLY = (".s", ".S", ".sx", ".h", ".syso")


def _diagnostics(problems: Iterable[Problem]) -> Iterator[Diagnostic]:
    return (
        Diagnostic(printable(p.message[:2000]), printable(p.file) or None, p.line or None) for p in problems
    )


class Trial:
    def __init__(self, bench: Workbench, workspace: Workspace, threads: int) -> None:
        self._bench, self._workspace, self._threads = bench, workspace, threads
        self._changes, self._shape = workspace.changes, bench.definition.shape or Shape()
        sources = [name for name in self._changes if name.endswith(".go")]
        present = [name for name in sources if self._changes[name] is not None]
        self._files = bench.describe(workspace.tree, present, format=bench.definition.format != "off")
        self._originals = bench.originals(sources)
        self._programs: list[tuple[Binary, Path]] = []
        self._examined: dict[tuple[str, tuple[str, ...]], PackageFacts | None] = {}

    def _all(self, steps: Sequence[Callable[[], T]]) -> list[T]:
        if self._threads == 1 or len(steps) < 2:
            return [step() for step in steps]
        return list(in_order(lambda step: step(), steps, self._threads))

    def _header(self, name: str) -> object:
        """What the go command could see of a change, or None if that is nothing."""
        data = self._changes[name]
        if data is None:
            return "deleted"
        if name in self._files:
            before, after = self._originals.get(name), self._files[name].header()
            return None if before and not before.errors and before.header() == after else after
        return (
            key(data) if name.endswith(_ASSEMBLY) else None if name in self._bench.project.source else "added"
        )

    @cached_property
    def plan(self) -> Plan:
        headers = {name: header for name in self._changes if (header := self._header(name))}
        return self._bench.project.plan(self._workspace, headers)

    @cached_property
    def _build(self) -> Build:
        return Build(self._bench.project, self._workspace, self.plan, self._threads)

    def _packages(self, names: Collection[str]) -> Iterator[tuple[str, Unit, tuple[str, ...]]]:
        """Each package that is built from some of the files, without its tests, and those files."""
        seen = set()
        for identifier, unit in self.plan.units.items():
            inputs = tuple(name for name in unit.inputs if name in names)
            if (
                inputs
                and unit.folder not in seen
                and not any(name.endswith("_test.go") for name in unit.files)
            ):
                seen.add(unit.folder)
                yield identifier, unit, inputs

    def _examine(self, identifier: str, inputs: tuple[str, ...]) -> PackageFacts | None:
        if (identifier, inputs) not in self._examined:
            signature = self._shape.append_function or ""
            self._examined[identifier, inputs] = self._build.examine(identifier, inputs, signature)
        return self._examined[identifier, inputs]

    def findings(self, names: Collection[str]) -> Iterator[guard.Finding]:
        """Run the guard on those of the files that are built."""
        for identifier, unit, inputs in self._packages(names):
            sources = [name for name in unit.inputs[: len(unit.files)] if name in inputs]
            described = self._bench.originals(n for n in sources if n not in self._files) | self._files
            for name in (name for name in sources if name in described):
                used = partial(self._bench.used_by_tests, folder_of(name), described[name].package)
                yield from guard.in_file(name, described[name], unit.language, used)
            others = {*unit.assembly, *unit.objects}
            yield from (guard.in_other_source(n) for n in inputs if n.rpartition("/")[2] in others)
            if package := self._examine(identifier, inputs):
                yield from guard.in_package(identifier, package, is_command=unit.path == "main")
                for error in package.errors:
                    message = f"the type checker cannot follow this: {printable(error.name)}"
                    yield guard.Finding("types", Diagnostic(message, error.file, error.line))
        if any(unit.assembly for unit in self.plan.units.values()):
            yield from (guard.in_other_source(name) for name in names if name.endswith(".h"))

    def _unsupported_text(self) -> Iterator[Diagnostic]:
        if self._shape.imports == "unchanged":
            for name, file in self._files.items():
                yield from shape.changed_imports(name, self._originals.get(name), file)
        if not self._shape.append_function:
            return
        for index, (name, data) in enumerate(self._changes.items()):
            if index or data is None or name not in self._originals:
                yield Diagnostic("the change must be one function, appended to one file", name, 1)
            else:
                texts = [clean(name, self._bench.project.source[name]), self._originals[name].formatted]
                yield from shape.not_appended(name, [text for text in texts if text], data, self._files[name])

    def _unsupported_body(self) -> Iterator[Diagnostic]:
        for identifier, _, inputs in self._packages(self._changes) if self._shape.append_function else ():
            if (package := self._examine(identifier, inputs)) and not package.errors:
                line = self._files[inputs[0]].declarations[-1].line
                yield from shape.unsupported_body(inputs[0], self._shape, identifier, package, line)

    def _unformatted(self) -> Iterator[Diagnostic]:
        for name, file in self._files.items():
            before = self._originals.get(name)
            is_excused = self._bench.definition.format == "changed" and before and before.unformatted
            if file.unformatted and not is_excused:
                yield Diagnostic("gofmt would change this", name, file.unformatted)

    def inspect(self, allowed: Collection[str] | None) -> None:
        """The checks that need no build. With `allowed` None, the guard allows all that it finds."""
        errors = ((name, error) for name, file in self._files.items() for error in file.errors)
        faults = (Diagnostic(printable(error.name[:2000]), name, error.line) for name, error in errors)
        require("syntax", "rejected", "syntax_error", faults)
        require("shape", "verifier_unknown", "unsupported_shape", self._unsupported_text())
        require("shape", "verifier_unknown", "unsupported_shape", self._unsupported_body())
        findings = list(self.findings(self._changes))
        new = (each.diagnostic for each in findings if allowed is not None and each.key not in allowed)
        require("shape", "verifier_unknown", "guarded_construct", new)
        require("format", "rejected", "not_formatted", self._unformatted())

    def _spared(self) -> set[str]:
        """The packages whose tests link a changed package, but can run in the base's own binary."""
        reached, project = self._build.reached, self._bench.project
        linking = [each for each in self.plan.binaries if not reached.isdisjoint(each.linked.values())]
        if len(linking) < 2 or not all(name.endswith(".go") for name in self._changes):
            return set()
        names: set[str] = set()
        for name in self._changes:
            found = reach.inert_names(
                self._originals.get(name), self._files.get(name), self.plan.in_every_binary
            )
            if found is None:
                return set()
            names |= found
        # Its own tests build a changed package, and so show that it compiles.
        own = {f"{SOURCE}/{folder_of(name)}".rstrip("/") for name in self._changes}
        unreached = reach.unreached(self.plan, reached, self._changes, names, project.text_of)
        return {each.package for each in unreached if each in linking and each.folder not in own}

    def _link(self, binary: Binary, is_spared: bool) -> Path | None:
        return (is_spared and self._bench.base_binary(binary.package)) or self._build.link(binary)

    def build(self) -> None:
        require("build", "rejected", "build_failed", _diagnostics(self.plan.problems))
        build, binaries = self._build, self.plan.binaries
        require("build", "rejected", "build_failed", _diagnostics(build.problems))
        spared = self._spared()
        steps = [partial(self._link, binary, binary.package in spared) for binary in binaries]
        made = self._all(steps + [partial(build.compile, name) for name in self.plan.untested])
        if None in made:
            raise Stop("build", "rejected", "build_failed", _diagnostics(build.problems))
        self._programs = [(binary, path) for binary, path in zip(binaries, made, strict=False) if path]

    def run(
        self, excluded: Mapping[str, Collection[str]], packages: Collection[str] | None = None
    ) -> list[Results]:
        run = partial(run_tests, self._bench.project, self._workspace, limits=self._bench.limits)
        chosen = [each for each in self._programs if packages is None or each[0].package in packages]
        return self._all(
            [partial(run, binary, path, excluded.get(binary.package, ())) for binary, path in chosen]
        )
