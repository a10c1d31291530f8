"""The fast path: compile and link a plan by calling Go's own tools.

Invariant: a kept file is found only by the digest of all that the tool is given: its flags, its
sources and the compiled form of its imports. What a candidate changed decides only what is worth
keeping, and never what is reused.
"""

import os
import threading
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from riido.core import files, records
from riido.core.digests import key
from riido.core.records.circumstance import host_platform
from riido.core.threads import in_order
from riido.golang.build import listing
from riido.golang.build.plan import Binary, Plan, Problem, Unit, problems_in
from riido.golang.build.project import Project, Workspace
from riido.golang.build.store import Made, digest_of
from riido.golang.command import GOMODCACHE, GOROOT, SOURCE

_TOOLS = f"{GOROOT}/pkg/tool/{host_platform().replace('-', '_')}"
# The marks between which runtime/debug finds build information (cmd/go/internal/modload).
_INFO_START = bytes.fromhex("3077af0c9274080241e1c107e6d618e6")
_INFO_END = bytes.fromhex("f932433186182072008242104116d8f2")
# Code under test may run its binary, but not read the tests' literals out of it.
RUN_ONLY = 0o111


class Source(NamedTuple):
    # Where the tools see it.
    place: str
    digest: str
    is_original: bool


def source_of(project: Project, workspace: Workspace, unit: Unit, file: str) -> Source:
    name, inside = unit.named(file), project.toolbox.inside
    if name.startswith(GOMODCACHE):
        # go.sum fixes the content of a module's version, which is part of the name.
        return Source(inside(project.modules.path) + name.removeprefix(GOMODCACHE), name, True)
    if name in workspace.rewritten:
        return Source(f"{inside(workspace.rewritten_folder)}/{name}", key(workspace.rewritten[name]), False)
    if name in project.hidden:
        return Source(f"{inside(project.hidden.folder)}/{name}", project.hidden.digests[name], True)
    place = f"{inside(workspace.tree)}/{name}"
    if (changed := workspace.changes.get(name)) is not None:
        return Source(place, key(changed), False)
    return Source(place, (project.laid if name in project.laid else project.source).digests[name], True)


class FastBuild:
    """One workspace's build. Thread-safe; each unit is compiled at most once."""

    def __init__(self, project: Project, workspace: Workspace, plan: Plan, threads: int) -> None:
        self._project, self._workspace, self._plan, self._threads = project, workspace, plan, threads
        self._inside = inside = project.toolbox.inside
        # The tools record each file under the name that it has when the tests run.
        self._renames = {
            inside(workspace.tree): SOURCE,
            inside(project.hidden.folder): SOURCE,
            inside(workspace.rewritten_folder): SOURCE,
            inside(project.modules.path): GOMODCACHE,
            inside(workspace.out): "",
        }
        self._race = ["-race"] if project.race else []
        self._numbers = count()
        self._locks = {name: threading.Lock() for name in plan.units}
        self._compiled: dict[str, Made | None] = {}
        self.problems: set[Problem] = set()
        external = listing.external_archives(project, workspace, plan.external)
        if isinstance(external, list):
            self.problems.update(external)
        else:
            self._compiled.update(external)

    def _new_folder(self) -> Path:
        """Files get the same names in every build, since a tool may record them."""
        folder = files.make_folder(self._workspace.out / str(next(self._numbers)))
        folder.chmod(0o777)
        return folder

    def _write(self, path: Path, content: bytes) -> str:
        files.write_new(path, content)
        return self._inside(path)

    def _run(self, tool: str, *args: str) -> bool:
        complaint = self._project.toolbox.run([f"{_TOOLS}/{tool}", *args], "/", self._threads)
        if complaint is not None:
            for path, name in self._renames.items():
                complaint = complaint.replace(path, name)
            self.problems.update(problems_in(complaint.replace(f"{_TOOLS}/", "")))
        return complaint is None

    def _archives(self, imports: Mapping[str, str]) -> dict[str, Made] | None:
        """Each import's compiled form. None if one of them does not compile."""
        found = {path: made for path, name in imports.items() if (made := self._compile(name))}
        return found if len(found) == len(imports) else None

    def _import_config(self, folder: Path, archives: Mapping[str, Made], last_line: str = "") -> str:
        lines = [f"packagefile {path}={self._inside(made.path)}\n" for path, made in archives.items()]
        return self._write(folder / "importcfg", "".join([*lines, last_line]).encode())

    def _is_temporary(self, made: Made) -> bool:
        return made.path.startswith(f"{self._workspace.out}/")

    def _reuse_or_make(
        self, inputs: object, archives: Mapping[str, Made], make: Callable[[Path], Path | None], *, keep: bool
    ) -> Made | None:
        """What is made from a candidate's files will hardly be asked for again, so it is not kept."""
        name = key(records.compact([inputs, {path: made.digest for path, made in archives.items()}]))
        if kept := self._project.store.get(name):
            return kept
        if (path := make(self._new_folder())) is None:
            return None
        made = Made(str(path), digest_of(path))
        if keep and not any(map(self._is_temporary, archives.values())):
            return self._project.store.put(name, made)
        return made

    def _call_compiler(
        self, folder: Path, path: str, archives: Mapping[str, Made], *args: str
    ) -> Path | None:
        renames = {self._inside(folder): "", **self._renames}
        flags = ["-o", self._inside(folder / "a"), "-p", path, "-pack", "-complete", "-nolocalimports"]
        flags += ["-dwarf=false", f"-c={self._threads}", *self._race]
        flags += ["-importcfg", self._import_config(folder, archives)]
        flags += ["-trimpath", ";".join(f"{old}=>{new}" for old, new in renames.items())]
        return folder / "a" if self._run("compile", *flags, *args) else None

    def _compile_unit(self, unit: Unit) -> Made | None:
        if (archives := self._archives(unit.imports)) is None:
            return None
        names = [*unit.files, *unit.embedded_files]
        sources = {file: source_of(self._project, self._workspace, unit, file) for file in names}

        def make(folder: Path) -> Path | None:
            args = [f"-lang={unit.language}"]
            if unit.embeds:
                places = {file: sources[file].place for file in unit.embedded_files}
                config = records.compact({"Patterns": unit.embeds, "Files": places})
                args += ["-embedcfg", self._write(folder / "embedcfg", config)]
            args += [sources[file].place for file in unit.files]
            return self._call_compiler(folder, unit.path, archives, *args)

        inputs = ["compile", unit, [source.digest for source in sources.values()]]
        return self._reuse_or_make(inputs, archives, make, keep=all(s.is_original for s in sources.values()))

    def _compile(self, name: str) -> Made | None:
        if name in self._locks:
            with self._locks[name]:
                if name not in self._compiled:
                    self._compiled[name] = self._compile_unit(self._plan.units[name])
        return self._compiled.get(name)

    def compiles(self, name: str) -> bool:
        return self._compile(name) is not None

    def imports_of(self, name: str) -> dict[str, str] | None:
        """Where the tools see the compiled form of each import. None if one of them does not compile."""
        if (archives := self._archives(self._plan.units[name].imports)) is None:
            return None
        return {path: self._inside(made.path) for path, made in archives.items()}

    def _call_linker(self, folder: Path, binary: Binary, archives: Mapping[str, Made]) -> Path | None:
        source = self._write(folder / "_testmain.go", binary.main.encode())
        imported = {path: archives[path] for path in binary.imports}
        if (main := self._call_compiler(folder, "main", imported, source)) is None:
            return None
        info = "".join(f"\\x{byte:02x}" for byte in _INFO_START + binary.build_info.encode() + _INFO_END)
        config = self._import_config(self._new_folder(), archives, f'modinfo "{info}"\n')
        flags = ["-o", self._inside(folder / "test"), "-importcfg", config, "-s", "-w", "-buildmode=exe"]
        flags += ["-X=testing.testBinary=1", f"-X=runtime.godebugDefault={binary.godebug}", *self._race]
        return folder / "test" if self._run("link", *flags, self._inside(main)) else None

    def _link(self, binary: Binary) -> Path | None:
        if (archives := self._archives(binary.linked)) is None:
            return None
        made = self._reuse_or_make(
            ["link", binary], archives, lambda folder: self._call_linker(folder, binary, archives), keep=True
        )
        if made is None:
            return None
        os.chmod(made.path, RUN_ONLY)
        return Path(made.path)

    def programs(self) -> dict[str, Path] | None:
        """Each package's test binary. None if any package does not build."""
        binaries = self._plan.binaries
        linked = list(in_order(self._link, binaries, self._threads))
        compiled = list(in_order(self.compiles, self._plan.untested, self._threads))
        programs = {binary.package: path for binary, path in zip(binaries, linked, strict=True) if path}
        return programs if all(linked) and all(compiled) else None
