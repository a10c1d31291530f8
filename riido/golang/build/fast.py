"""The fast path: compile and link a plan by calling Go's own tools.

Invariant: a kept file is found only by the digest of all that the tool is given: its flags, its
sources and the compiled form of its imports. What a candidate changed decides only what is worth
keeping, and never what is reused.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files, records
from riido.core.digests import key
from riido.core.records.circumstance import host_platform
from riido.core.system.threads import in_order
from riido.golang import c_tools
from riido.golang.build import library
from riido.golang.build.binaries import testmain, unused_tests
from riido.golang.build.binaries.target import Target
from riido.golang.build.binaries.unused_tests import Function, Unused
from riido.golang.build.plan import Binary, CompilePlan, Unit, is_for_tests
from riido.golang.build.problems import BuildProblem, problems_in
from riido.golang.build.project import Project
from riido.golang.build.storage.store import HashedFile
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.command import GOMODCACHE, GOROOT, SOURCE
from riido.golang.testing.testrun import BuiltTests

_TOOLS = f"{GOROOT}/pkg/tool/{host_platform().replace('-', '_')}"
# The marks between which runtime/debug finds build information (cmd/go/internal/modload).
_INFO_START = bytes.fromhex("3077af0c9274080241e1c107e6d618e6")
_INFO_END = bytes.fromhex("f932433186182072008242104116d8f2")
# The compiled form of packages, by import path.
Archives = Mapping[str, HashedFile]
_ALL_USED: Unused = frozenset()


class SourceFile(NamedTuple):
    # Where the tools see it.
    place: str
    digest: str
    is_original: bool


def source_of(project: Project, workspace: Workspace, unit: Unit, file: str) -> SourceFile:
    name = unit.named(file)
    inside = project.toolbox.inside
    if name.startswith(GOMODCACHE):
        path = project.modules.on_host(name)
        return SourceFile(inside(path), HashedFile.of(path).digest, is_original=True)
    real = project.real_name(name)
    if real in workspace.rewritten:
        place = f"{inside(workspace.rewritten_folder)}/{real}"
        return SourceFile(place, key(workspace.rewritten[real]), is_original=False)
    if real in project.hidden:
        place = f"{inside(project.hidden.folder)}/{real}"
        return SourceFile(place, project.hidden.digests[real], is_original=True)
    place = f"{inside(workspace.tree)}/{name}"
    if (changed := workspace.changes.get(real)) is not None:
        return SourceFile(place, key(changed), is_original=False)
    return SourceFile(place, project.visible_layer(real).digests[real], is_original=True)


def _module_info(binary: Binary) -> str:
    """The line of the linker's import configuration that holds the build information."""
    marked = _INFO_START + binary.build_info.encode() + _INFO_END
    escaped = "".join(f"\\x{byte:02x}" for byte in marked)
    return f'modinfo "{escaped}"\n'


class FastBuild:
    """One workspace's build. Thread-safe; a unit is compiled once for each set of unused tests.

    A step that fails gives None, and adds to `problems`.
    """

    def __init__(self, project: Project, workspace: Workspace, plan: CompilePlan, threads: int) -> None:
        self._project = project
        self._workspace = workspace
        self._plan = plan
        self._threads = threads
        self._inside = project.toolbox.inside
        # The tools record each file under the name that it has when the tests run.
        self._renames = {
            self._inside(workspace.tree): SOURCE,
            self._inside(project.hidden.folder): SOURCE,
            self._inside(workspace.rewritten_folder): SOURCE,
            self._inside(workspace.out): "",
        }
        for unit in plan.units.values():
            if unit.folder.startswith(GOMODCACHE):
                self._renames[self._inside(project.modules.on_host(unit.folder))] = unit.folder
        self._race_flags = ["-race"] if project.race else []
        self._numbers = count()
        self._locks = {identifier: threading.Lock() for identifier in plan.units}
        self._compiled: dict[tuple[str, Unused], HashedFile | None] = {}
        self._linked: dict[tuple[str, Unused], HashedFile | None] = {}
        self._external: Archives = {}
        self.problems: set[BuildProblem] = set()
        external = library.archives(project, workspace, plan.external)
        if isinstance(external, list):
            self.problems.update(external)
        else:
            self._external = external

    def _new_folder(self) -> Path:
        """Files get the same names in every build, since a tool may record them."""
        folder = files.make_folder(self._workspace.out / str(next(self._numbers)))
        folder.chmod(0o777)
        return folder

    def _write(self, path: Path, content: bytes) -> str:
        """Returns where the tools see the file."""
        files.write_new(path, content)
        return self._inside(path)

    def _renames_for(self, folder: Path) -> dict[str, str]:
        """`folder` is that of one call of a tool."""
        return {self._inside(folder / "blanked"): SOURCE, self._inside(folder): "", **self._renames}

    def _run(self, tool: str, output: Path, *args: str) -> Path | None:
        argv = [f"{_TOOLS}/{tool}", "-o", self._inside(output), *args]
        complaint = self._project.toolbox.run(argv, self._threads)
        if complaint is None:
            return output
        for path, name in self._renames_for(output.parent).items():
            complaint = complaint.replace(path, name)
        self.problems.update(problems_in(complaint.replace(f"{_TOOLS}/", "")))
        return None

    def _archives(self, imports: Mapping[str, str], unused: Unused = _ALL_USED) -> Archives | None:
        # It goes on after a failure, so that the problems of every import are found.
        found = {}
        for path, identifier in imports.items():
            if archive := self._compile(identifier, unused):
                found[path] = archive
        return found if len(found) == len(imports) else None

    def _import_config(self, folder: Path, archives: Archives, last_line: str = "") -> str:
        lines = [f"packagefile {path}={self._inside(file.path)}\n" for path, file in archives.items()]
        return self._write(folder / "importcfg", "".join([*lines, last_line]).encode())

    def _is_temporary(self, file: HashedFile) -> bool:
        return file.path.startswith(f"{self._workspace.out}/")

    def _reuse_or_make(
        self,
        inputs: object,
        archives: Archives,
        make: Callable[[Path], Path | None],
        *,
        keep: bool,
        is_program: bool = False,
    ) -> HashedFile | None:
        """What is made from a candidate's files will hardly be asked for again, so it is not kept."""
        digests = {path: file.digest for path, file in archives.items()}
        name = key(repr(inputs), repr(digests))
        store = self._project.store
        # Few candidates leave the source untouched, so that is kept only while the project is open.
        lasts = bool(self._workspace.changes)
        if kept := store.get(name, lasts=lasts and not is_program):
            return kept
        if not keep or any(map(self._is_temporary, archives.values())):
            output = make(self._new_folder())
            return HashedFile.of(output) if output else None
        # The first candidates of a task would otherwise each make the same file.
        with cache.exclusive(f"make-{name[:2]}"):
            if kept := store.get(name, lasts=lasts and not is_program):
                return kept
            if (output := make(self._new_folder())) is None:
                return None
            lasts = lasts and (not is_program or store.is_often_made(name))
            return store.put(name, HashedFile.of(output), lasts=lasts)

    def _call_compiler(self, folder: Path, path: str, archives: Archives, *args: str) -> Path | None:
        renames = self._renames_for(folder)
        flags = ["-p", path, "-pack", "-complete", "-nolocalimports", "-dwarf=false"]
        flags += [f"-c={self._threads}", *self._race_flags]
        flags += ["-importcfg", self._import_config(folder, archives)]
        flags += ["-trimpath", ";".join(f"{old}=>{new}" for old, new in renames.items())]
        return self._run("compile", folder / "a", *flags, *args)

    def _blanked_copy(self, folder: Path, name: str, functions: Sequence[Function]) -> str:
        copy = folder / "blanked" / self._project.real_name(name)
        files.make_folder(copy.parent)
        return self._write(copy, unused_tests.blanked(self._project.text_of(name) or b"", functions))

    def _compile_unit(self, unit: Unit, unused: Unused) -> HashedFile | None:
        archives = self._archives(unit.imports, unused)
        if archives is None:
            return None
        names = [*unit.files, *unit.embedded_files]
        sources = {file: source_of(self._project, self._workspace, unit, file) for file in names}
        by_name: dict[str, list[Function]] = {}
        for function in sorted(unused):
            by_name.setdefault(function.file, []).append(function)
        blanks = {file: by_name[unit.named(file)] for file in unit.files if unit.named(file) in by_name}

        def make(folder: Path) -> Path | None:
            args = [f"-lang={unit.language}"]
            if unit.embeds:
                places = {file: sources[file].place for file in unit.embedded_files}
                config = records.compact({"Patterns": unit.embeds, "Files": places})
                args += ["-embedcfg", self._write(folder / "embedcfg", config)]
            for file in unit.files:
                if file in blanks:
                    args.append(self._blanked_copy(folder, unit.named(file), blanks[file]))
                else:
                    args.append(sources[file].place)
            return self._call_compiler(folder, unit.path, archives, *args)

        inputs = ["compile", unit, [source.digest for source in sources.values()], blanks]
        is_original = all(source.is_original for source in sources.values())
        return self._reuse_or_make(inputs, archives, make, keep=is_original)

    def _compile(self, identifier: str, unused: Unused = _ALL_USED) -> HashedFile | None:
        if identifier not in self._plan.units:
            return self._external.get(identifier)
        if not is_for_tests(identifier):
            unused = _ALL_USED
        with self._locks[identifier]:
            if (identifier, unused) not in self._compiled:
                self._compiled[identifier, unused] = self._compile_unit(self._plan.units[identifier], unused)
        return self._compiled[identifier, unused]

    def _call_linker(self, binary: Binary, archives: Archives, folder: Path) -> Path | None:
        source = self._write(folder / "_testmain.go", binary.main.encode())
        imported = {path: archives[path] for path in binary.imports}
        main = self._call_compiler(folder, "main", imported, source)
        if main is None:
            return None
        config = self._import_config(self._new_folder(), archives, _module_info(binary))
        flags = ["-importcfg", config, "-s", "-w", "-buildmode=exe", "-X=testing.testBinary=1"]
        flags += [f"-X=runtime.godebugDefault={binary.godebug}", *self._race_flags]
        if self._project.settings.uses_c:
            # It asks the C compiler where libgcc is.
            flags.append(f"-extld={c_tools.variables(self._project.settings.c_compiler, ())['CC']}")
        return self._run("link", folder / "test", *flags, self._inside(main))

    def _link(self, binary: Binary, unused: Unused, archives: Archives) -> HashedFile | None:
        if (binary.package, unused) not in self._linked:
            main = testmain.without_functions(binary.main, {function.name for function in unused})
            binary = replace(binary, main=main)
            link = partial(self._call_linker, binary, archives)
            made = self._reuse_or_make(["link", binary], archives, link, keep=True, is_program=True)
            self._linked[binary.package, unused] = made
        return self._linked[binary.package, unused]

    def _make(self, target: Target, threads: int) -> BuiltTests | None:
        if threads > 1:
            units = [name for name in target.binary.linked.values() if name in self._plan.units]
            list(in_order(partial(self._compile, unused=target.unused), units, threads))
        archives = self._archives(target.binary.linked, target.unused)
        if archives is None or not target.is_linked:
            return None
        program = self._link(target.binary, target.unused, archives)
        if program is None:
            return None
        return self._project.built_tests(self._workspace, target.binary, Path(program.path))

    def compiles(self, identifier: str) -> bool:
        return self._compile(identifier) is not None

    def imports_of(self, identifier: str) -> dict[str, str] | None:
        """Where the tools see the compiled form of each import. None if one of them does not compile."""
        archives = self._archives(self._plan.units[identifier].imports)
        if archives is None:
            return None
        return {path: self._inside(file.path) for path, file in archives.items()}

    def programs(self, targets: Sequence[Target], untested: Sequence[str]) -> dict[str, BuiltTests]:
        """The test binaries that build, by package. The `untested` units are compiled too."""
        make = partial(self._make, threads=self._threads // max(1, len(targets)))
        linked = list(in_order(make, targets, self._threads))
        list(in_order(self.compiles, untested, self._threads))
        return {tests.package: tests for tests in linked if tests}
