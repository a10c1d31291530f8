"""One set of changes in a workspace: what Go makes of it, its test binaries, and their runs."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from riido.core.digests import key
from riido.core.lazy import lazy
from riido.core.text import printable
from riido.golang import layout
from riido.golang.build import planning
from riido.golang.build.binaries.target import Target
from riido.golang.build.fast import FastBuild, source_of
from riido.golang.build.plain import PlainBuild
from riido.golang.build.plan import Binary, CompilePlan, Unit, path_of
from riido.golang.build.problems import BuildProblem
from riido.golang.build.storage.trees import Changes
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.command import SOURCE
from riido.golang.facts import source_facts
from riido.golang.testing.selection import Selection
from riido.golang.testing.testrun import BuiltTests
from riido.golang.toolbox import Overrun
from riido.verify.candidate.declarations import Version, changed, identity
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed, require
from riido.verify.targets import Targets
from riido.verify.verdict import Diagnostic

T = TypeVar("T")


def _diagnostics(problems: Iterable[BuildProblem]) -> Iterator[Diagnostic]:
    for problem in sorted(problems):
        message = printable(problem.message[:2000])
        file = printable(problem.file)
        yield Diagnostic(message=message, file=file or None, line=problem.line or None)


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        yield
    except Overrun as overrun:
        faults = [Diagnostic(message=f"Go's tools could not handle the source ({overrun.ending})")]
        if overrun.ending == "wall_limit":
            raise CheckFailed("build", "wall_limit", faults) from overrun
        raise CheckFailed("build", "build_limit", faults) from overrun


class CandidateBuild:
    def __init__(self, prepared: PreparedTask, workspace: Workspace, threads: int) -> None:
        self.prepared = prepared
        self.threads = threads
        self.changes = workspace.changes
        sources = [name for name in self.changes if name.endswith(".go")]
        present = [name for name in sources if self.changes[name] is not None]
        self.files = prepared.describe(
            workspace.tree, present, format=prepared.definition.format != "off", predeclared=True
        )
        self.originals = prepared.originals(sources)
        self.workspace = workspace.with_rewritten(prepared.clashes.renamed(self.changes, self.files))
        self.programs: dict[str, BuiltTests] = {}
        self._examined: dict[tuple[str, tuple[str, ...]], source_facts.PackageFacts | None] = {}

    def _header(self, name: str) -> object:
        """What the go command could see of a change, or None if that is nothing."""
        data = self.changes[name]
        if data is None:
            return "deleted"
        # What a file says to cgo decides too, as do the constraints of a file that is not Go.
        uses_cgo = name in self.files and any(each.path == "C" for each in self.files[name].imports)
        if uses_cgo or layout.is_module_file(name) or name.endswith(layout.OTHER_SOURCES):
            return key(data)
        # Through a link, any file may be Go.
        if name in self.prepared.project.links_to:
            return key(data)
        if name in self.files and self.files[name].errors:
            return key(data)
        if name in self.files:
            before = self.originals.get(name)
            after = self.files[name].header()
            is_as_before = before and not before.errors and before.header() == after
            return None if is_as_before else after
        return None if name in self.prepared.project.source else "added"

    @lazy
    def headers(self) -> dict[str, object]:
        """Without any, the go command lists the packages as it does the base's."""
        headers = {}
        for name in self.changes:
            if header := self._header(name):
                headers[name] = header
        return headers

    @lazy
    def plan(self) -> CompilePlan:
        return planning.plan_of(self.prepared.project, self.workspace, self.headers)

    @lazy
    def targets(self) -> Targets:
        return Targets(self.prepared.project, self.workspace, self.plan, self.files, self.prepared.selection)

    @lazy
    def binaries(self) -> dict[str, Binary]:
        """Those that have tests to run."""
        wanted = (each for each in self.plan.binaries if self.targets.has_tests_to_run(each.package))
        return {binary.package: binary for binary in wanted}

    @lazy
    def new_imports(self) -> set[str]:
        """What any changed file starts to import."""
        found = set()
        for name, file in self.files.items():
            before = self.originals[name].imports if name in self.originals else ()
            found |= {each.path for each in file.imports} - {each.path for each in before}
        return found

    @lazy
    def _builder(self) -> FastBuild | PlainBuild:
        if self.prepared.is_plain or self.plan.needs_go_command:
            return PlainBuild(self.prepared.project, self.workspace, self.plan)
        return FastBuild(self.prepared.project, self.workspace, self.plan, self.threads)

    def _on_either_path(self, step: Callable[[], T | None]) -> T | None:
        """The fast path understands one kind of failure: the compiler's complaint about a line."""
        made = step()
        if made is not None or not isinstance(self._builder, FastBuild):
            return made
        if any(problem.file for problem in self._builder.problems):
            return None
        self._builder = PlainBuild(self.prepared.project, self.workspace, self.plan)
        return step()

    @lazy
    def _secret_files(self) -> list[str]:
        """The task's, and the names under which links have them built."""
        project = self.prepared.project
        secret = self.prepared.secret_files
        if not project.special.links:
            return secret
        real = set(secret)
        built = {name for unit in self.plan.units.values() for name in unit.sources}
        return [*secret, *sorted(name for name in built - real if project.real_name(name) in real)]

    def _describe_package(self, identifier: str, inputs: Collection[str]) -> source_facts.PackageFacts | None:
        project = self.prepared.project
        unit = self.plan.units[identifier]
        if (archives := self._builder.imports_of(identifier)) is None:
            return None
        places = {
            unit.named(file): source_of(project, self.workspace, unit, file).place for file in unit.files
        }
        if unit.cgo_files:
            assert isinstance(self._builder, PlainBuild)
            if (translated := self._builder.cgo_output(identifier)) is None:
                return None
            places |= translated
        secret = [f"{SOURCE}/{name}" for name in self._secret_files]
        secret += [places[name] for name in self._secret_files if name in places]
        chosen = [place for name, place in places.items() if name in inputs]
        signature = self.prepared.shape.append_function or ""
        request = source_facts.PackageRequest(
            path_of(identifier), unit.language, [*places.values()], chosen, secret, archives, signature
        )
        described = source_facts.describe_package(project.toolbox, request)
        # The compiler has the last word on what is valid Go.
        if described.errors and not self._builder.compiles(identifier):
            return None
        names = {place: name for name, place in places.items()}
        placed: list[source_facts.Mention | source_facts.Write] = [
            *described.errors,
            *described.uses,
            *described.writes,
        ]
        for found in placed:
            found.file = names.get(found.file, found.file)
        return described

    def packages_built_from(self, names: Collection[str]) -> Iterator[tuple[str, Unit, tuple[str, ...]]]:
        """Each package that is built from some of the files, without its tests, and those files.

        A file that is built through a link comes under the link's name.
        """
        real_name = self.prepared.project.real_name
        seen = set()
        # A package's own name sorts before those of its copies for other packages' tests.
        for identifier, unit in sorted(self.plan.units.items()):
            if unit.folder in seen or unit.has_tests:
                continue
            if inputs := tuple(name for name in unit.inputs if real_name(name) in names):
                seen.add(unit.folder)
                yield identifier, unit, inputs

    def examine(self, identifier: str, inputs: tuple[str, ...]) -> source_facts.PackageFacts | None:
        """Type-check a package without its tests, and report on `inputs`. None if it does not compile."""
        if (identifier, inputs) not in self._examined:
            self._examined[identifier, inputs] = self._on_either_path(
                partial(self._describe_package, identifier, inputs)
            )
        return self._examined[identifier, inputs]

    def _link(self, targets: Sequence[Target], untested: Sequence[str]) -> dict[str, BuiltTests] | None:
        if not self._builder.problems:
            self.programs = self._builder.programs(targets, untested)
        return None if self._builder.problems else self.programs

    @within_limits()
    def compile(self, only: Selection | None = None) -> None:
        """Fill `programs`, even if only some build. With `only`, they may lack all other tests."""
        require("build", "build_failed", _diagnostics(self.plan.problems))
        if only is not None:
            link = partial(self._link, self.targets.within(only), ())
        else:
            link = partial(self._link, self.targets.whole(), self.plan.untested)
        if self._on_either_path(link) is None:
            raise CheckFailed("build", "build_failed", _diagnostics(self._builder.problems))

    @lazy
    def changed_lines(self) -> list[tuple[str, int, int]]:
        """The file, first line and last line of each declaration that this or the reference changes."""
        source = self.prepared.project.source
        by_reference = self.prepared.changed_by_reference
        found = []
        for name, file in (self.prepared.originals(by_reference) | self.files).items():
            declared = [each for each in file.declarations if identity(each) in by_reference.get(name, ())]
            if text := self.changes.get(name):
                before = Version(source[name], self.originals[name]) if name in source else None
                declared += changed(before, Version(text, file))
            found += [(name, each.line, each.end_line) for each in declared]
        return found

    def folder_of(self, package: str) -> str:
        return self.binaries[package].folder.removeprefix(SOURCE).lstrip("/")

    def _units(self, package: str) -> list[Unit]:
        return self.plan.units_of(self.binaries[package])

    def embedded_by_tests(self, package: str) -> set[str]:
        tests = (unit for unit in self._units(package) if unit.has_tests)
        embedded = (unit.named(file) for unit in tests for file in unit.embedded_files)
        return set(map(self.prepared.project.real_name, embedded))

    def links_any(self, package: str, names: Collection[str]) -> bool:
        """Whether a test binary holds a package that has, or had, one of these files."""
        folders = {layout.folder_of(f"{SOURCE}/{name}") for name in names}
        for unit in self._units(package):
            reads_one = any(self.prepared.project.real_name(name) in names for name in unit.inputs)
            if unit.folder in folders or reads_one:
                return True
        return False

    def mentions(self, package: str, words: re.Pattern[bytes]) -> bool:
        """Whether the task's own text of any Go file in a test binary holds these words."""
        names = (unit.named(file) for unit in self._units(package) for file in unit.go_files)
        return any(words.search(self.prepared.project.text_of(name) or b"") for name in names)


@contextmanager
def open_build(prepared: PreparedTask, changes: Changes, threads: int) -> Iterator[CandidateBuild]:
    with within_limits(), prepared.project.workspace(prepared.in_language(changes)) as workspace:
        yield CandidateBuild(prepared, workspace, threads)
