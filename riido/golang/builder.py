"""Compile and link a plan with Go's own tools. Only what a change reaches is built again."""

import os
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from itertools import count
from pathlib import Path

from riido.core import files, records
from riido.core.circumstance import host_platform
from riido.core.digests import key
from riido.golang import archives, facts
from riido.golang.command import GOMODCACHE, GOROOT, SOURCE
from riido.golang.plan import Binary, Plan, Problem, Unit, problems_in
from riido.golang.project import Project, Workspace, archive_name

_SYSTEM, _ARCHITECTURE = host_platform().split("-")
_TOOLS = f"{GOROOT}/pkg/tool/{_SYSTEM}_{_ARCHITECTURE}"
# The marks between which runtime/debug finds build information (cmd/go/internal/modload).
_INFO_START = bytes.fromhex("3077af0c9274080241e1c107e6d618e6")
_INFO_END = bytes.fromhex("f932433186182072008242104116d8f2")


class Build:
    """One workspace's build. Thread-safe; each unit is compiled at most once."""

    def __init__(self, project: Project, workspace: Workspace, plan: Plan, threads: int) -> None:
        self._project, self._workspace, self._plan, self._threads = project, workspace, plan, threads
        self._inside = project.toolbox.inside
        self._entry, self._tree = self._inside(project.path), self._inside(workspace.tree)
        # The tools record each file under the name that it has when the tests run.
        self._renames = {self._tree: SOURCE, f"{self._entry}/hidden": SOURCE}
        self._renames[self._inside(project.modules.path)] = GOMODCACHE
        self._numbers = count()
        self._locks = {name: threading.Lock() for name in plan.units}
        self._compiled: dict[str, Path | None] = {}
        self._problems: set[Problem] = set()
        # Assembly can include any file.
        touches_data = any(not name.endswith(".go") for name in workspace.changes)
        # A package that lost a file has another key, but is no more the base's than an edited one.
        shrunk = {
            f"{SOURCE}/{name}".rpartition("/")[0] for name, data in workspace.changes.items() if data is None
        }
        self.reached: set[str] = set()
        # A stored plan has its units in the order of their names.
        graph = {name: unit.imports.values() for name, unit in plan.units.items()}
        for name in filter(plan.units.__contains__, TopologicalSorter(graph).static_order()):
            unit = plan.units[name]
            is_changed = unit.folder in shrunk or not workspace.changes.keys().isdisjoint(unit.inputs)
            if (
                is_changed
                or (unit.assembly and touches_data)
                or not self.reached.isdisjoint(unit.imports.values())
            ):
                self.reached.add(name)

    @property
    def problems(self) -> list[Problem]:
        return sorted(self._problems)

    def _locate(self, folder: str, name: str = "") -> str:
        path = f"{folder}/{name}".rstrip("/")
        if path.removeprefix(f"{SOURCE}/") in self._project.hidden:
            return f"{self._entry}/hidden{path.removeprefix(SOURCE)}"
        if path.startswith(GOMODCACHE):
            return self._inside(self._project.modules.path) + path.removeprefix(GOMODCACHE)
        return self._tree + path.removeprefix(SOURCE)

    def _new_path(self, suffix: str = "") -> Path:
        return self._workspace.out / f"{next(self._numbers)}{suffix}"

    def _write(self, content: bytes, suffix: str = "") -> str:
        files.write_new(path := self._new_path(suffix), content)
        return self._inside(path)

    def _run(self, tool: str, *args: str, folder: str = "/") -> bool:
        complaint = self._project.toolbox.run([f"{_TOOLS}/{tool}", *args], folder, self._threads)
        if complaint is not None:
            for path, name in {**self._renames, self._inside(self._workspace.out): ""}.items():
                complaint = complaint.replace(path, name)
            self._problems.update(problems_in(complaint.replace(f"{_TOOLS}/", "")))
        return complaint is None

    def _archives(self, imports: Mapping[str, str]) -> dict[str, str] | None:
        """Where each import's compiled form is. None if one of them does not compile."""
        found = {}
        for path, name in imports.items():
            if name not in self._plan.units:
                found[path] = f"{self._entry}/{archive_name(name)}"
            elif compiled := self.compile(name):
                found[path] = self._inside(compiled)
        return found if len(found) == len(imports) else None

    def _import_config(self, found: Mapping[str, str], last_line: str = "") -> str:
        return self._write(
            "".join([*(f"packagefile {p}={a}\n" for p, a in found.items()), last_line]).encode()
        )

    def _kept(self, name: str | None, make: Callable[[], Path | None]) -> Path | None:
        """Make a file, or reuse it. Only what no change has reached may have a name."""
        if name is None:
            return make()
        path = self._project.path / "objects" / name
        if not path.exists():
            if (made := make()) is None:
                return None
            with suppress(FileExistsError):
                os.link(made, path)
        return path

    def _compile_flags(self, path: str, out: Path, found: Mapping[str, str]) -> list[str]:
        flags = ["-o", self._inside(out), "-p", path, "-pack", "-nolocalimports", "-dwarf=false"]
        flags += [
            f"-c={self._threads}",
            "-importcfg",
            self._import_config(found),
            *["-race"] * self._project.race,
        ]
        renames = {**self._renames, self._inside(self._workspace.out): ""}
        return [*flags, "-trimpath", ";".join(f"{old}=>{new}" for old, new in renames.items())]

    def _compile(self, unit: Unit) -> Path | None:
        if (found := self._archives(unit.imports)) is None:
            return None
        out = self._new_path(".a")
        flags = [*self._compile_flags(unit.path, out, found), f"-lang={unit.language}"]
        if unit.embeds:
            located = {
                name: self._locate(unit.folder, name) for names in unit.embeds.values() for name in names
            }
            flags += ["-embedcfg", self._write(records.compact({"Patterns": unit.embeds, "Files": located}))]
        sources = [self._locate(unit.folder, name) for name in unit.files]
        if unit.assembly or unit.objects:
            return self._compile_with_assembly(unit, out, [*flags, *sources])
        return out if self._run("compile", "-complete", *flags, *sources) else None

    def _compile_with_assembly(self, unit: Unit, out: Path, compile_args: list[str]) -> Path | None:
        """The go command's steps: list the symbols, compile, assemble, and pack."""
        work = files.make_folder(self._new_path())
        work.chmod(0o777)
        files.write_new(work / "go_asm.h", b"", 0o666)
        folder, there = self._locate(unit.folder), self._inside(work)
        flags = [
            "-p",
            unit.path,
            "-trimpath",
            f"{self._tree}=>{SOURCE}",
            "-I",
            there,
            "-I",
            f"{GOROOT}/pkg/include",
        ]
        flags += [
            "-D",
            f"GOOS_{_SYSTEM}",
            "-D",
            f"GOARCH_{_ARCHITECTURE}",
            *["-D", "GOAMD64_v1"] * (_ARCHITECTURE == "amd64"),
        ]
        sources = [f"{folder}/{name}" for name in unit.assembly]
        if sources:
            if not self._run("asm", *flags, "-gensymabis", "-o", f"{there}/symabis", *sources, folder=folder):
                return None
            compile_args = ["-symabis", f"{there}/symabis", "-asmhdr", f"{there}/go_asm.h", *compile_args]
        if not self._run("compile", *compile_args):
            return None
        outside = self._project.toolbox.outside(folder)
        members = [archives.member(name, (outside / name).read_bytes()) for name in unit.objects]
        for index, source in enumerate(sources):
            if not self._run("asm", *flags, "-o", f"{there}/{index}.o", source, folder=folder):
                return None
            members.append(archives.member(f"{index}.o", (work / f"{index}.o").read_bytes()))
        files.write_new(packed := self._new_path(".a"), b"".join([out.read_bytes(), *members]))
        return packed

    def compile(self, name: str) -> Path | None:
        unit = self._plan.units[name]
        with self._locks[name]:
            if name not in self._compiled:
                kept_as = None if name in self.reached else f"{unit.key}.a"
                self._compiled[name] = self._kept(kept_as, lambda: self._compile(unit))
        return self._compiled[name]

    def _compile_main(self, binary: Binary) -> Path | None:
        if (found := self._archives(binary.imports)) is None:
            return None
        out, source = self._new_path(".a"), self._write(binary.main.encode(), "_testmain.go")
        if not self._run("compile", *self._compile_flags("main", out, found), source):
            return None
        tested = [path for path, name in binary.imports.items() if name in self._plan.units]
        files.write_new(
            portable := self._new_path(".a"), archives.without_fingerprints(out.read_bytes(), tested)
        )
        return portable

    def _link(self, binary: Binary) -> Path | None:
        if (found := self._archives(binary.linked)) is None:
            return None
        kept_as = f"{key(binary.main)}.a" if binary.main_is_portable else None
        if (main := self._kept(kept_as, lambda: self._compile_main(binary))) is None:
            return None
        info = "".join(f"\\x{byte:02x}" for byte in _INFO_START + binary.build_info.encode() + _INFO_END)
        out = self._new_path(".test")
        flags = [
            "-o",
            self._inside(out),
            "-importcfg",
            self._import_config(found, f'modinfo "{info}"\n'),
            "-s",
            "-w",
        ]
        flags += ["-X=testing.testBinary=1", f"-X=runtime.godebugDefault={binary.godebug}", "-buildmode=exe"]
        if not self._run("link", *flags, *["-race"] * self._project.race, self._inside(main)):
            return None
        # Code under test may run its binary, but not read the tests' literals out of it.
        out.chmod(0o111)
        return out

    def link(self, binary: Binary) -> Path | None:
        is_reached = not self.reached.isdisjoint(binary.linked.values())
        return self._kept(None if is_reached else f"{binary.key}.test", lambda: self._link(binary))

    def examine(self, name: str, inputs: Collection[str], signature: str) -> facts.PackageFacts | None:
        """Type-check a package without its tests, and report on `inputs`. None if it does not compile."""
        unit = self._plan.units[name]
        if (found := self._archives(unit.imports)) is None:
            return None
        sources = [self._locate(unit.folder, file) for file in unit.files]
        chosen = [source for source, file in zip(sources, unit.inputs, strict=False) if file in inputs]
        hidden = (file for file in self._project.hidden if not file.endswith("_test.go"))
        added = [file for file in hidden if file not in self._project.source]
        secret = [f"{root}/{file}" for file in added for root in (SOURCE, f"{self._entry}/hidden")]
        request = facts.PackageRequest(name, unit.language, sources, chosen, secret, found, signature)
        described = facts.describe_package(self._project.toolbox, request)
        # The compiler has the last word on what is valid Go.
        if described.errors and self.compile(name) is None:
            return None
        for mention in (*described.errors, *described.uses):
            mention.file = mention.file.removeprefix(f"{self._tree}/")
        for write in described.writes:
            write.file = write.file.removeprefix(f"{self._tree}/")
        return described
