"""Run the go command on a workspace, with riido's driver and the hidden files laid over what it reads."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from riido.core import records
from riido.core.errors import Unavailable
from riido.core.system.process import find_program
from riido.core.text import excerpt
from riido.golang import command, faults, gocache
from riido.golang.build import listing
from riido.golang.build.listing import ListedPackage
from riido.golang.build.problems import BuildProblem, problems_in
from riido.golang.build.project import Project, Workspace
from riido.golang.command import SOURCE, GoCommand
from riido.golang.testing.overlay import overlay
from riido.sandbox import Mount, Outcome

_OVERLAY = "/riido/overlay.json"
_MOST_COMPLAINT = 1 << 16
# The go command heads each package's lines, and names a file by the place that it was read from.
_ADDED_BY_GO = r"(?m)^# .*\n|^(?:\.|/hidden|/rewritten|\.\./hidden|\.\./rewritten)/"


def c_compiler() -> str:
    if compiler := find_program("gcc") or find_program("cc") or find_program("clang"):
        return compiler
    raise Unavailable("no_c_compiler", "tasks with `race = true` need a C compiler", "Install gcc.")


def _overlay_files(project: Project, workspace: Workspace) -> dict[str, bytes]:
    """The driver's files, and the list that tells the go command where to read each replaced file."""
    files, replaced = {}, {}
    for number, (path, content) in enumerate(overlay(project.toolchain).items()):
        place = f"/riido/{number}.go"
        files[place] = content
        replaced[path] = place
    for name in project.hidden:
        replaced[f"{SOURCE}/{name}"] = f"/hidden/{name}"
    for name in workspace.rewritten:
        replaced[f"{SOURCE}/{name}"] = f"/rewritten/{name}"
    files[_OVERLAY] = records.compact({"Replace": replaced})
    return files


def _complaints(outcome: Outcome) -> list[BuildProblem]:
    """What a failed build said, as the tools themselves would say it."""
    return problems_in(re.sub(_ADDED_BY_GO, "", excerpt(outcome.stderr, _MOST_COMPLAINT)))


class WorkspaceCommand:
    def __init__(self, project: Project, workspace: Workspace, *, cgo: bool | None = None) -> None:
        """By default cgo is on only for the race detector, which needs it."""
        self._patterns = project.patterns
        # Debug information is never linked, but the linker would still have to load it.
        self._flags = [f"-overlay={_OVERLAY}", "-gcflags=all=-dwarf=false"]
        if cgo is None:
            cgo = project.race
        env = {"CGO_ENABLED": "1" if cgo else "0"}
        if project.race:
            compiler = c_compiler()
            env |= {"CC": compiler, "PATH": os.path.dirname(compiler)}
            self._flags.append("-race")
        mounts = [Mount(project.hidden.folder, "/hidden")]
        if workspace.rewritten:
            mounts.append(Mount(workspace.rewritten_folder, "/rewritten"))
        self._go = GoCommand(
            project.toolchain,
            workspace.tree,
            gocache.shared(project.toolchain),
            project.modules,
            env=env,
            mounts=mounts,
            files=_overlay_files(project, workspace),
            host_programs=project.race,
        )

    def _run(self, verb: str, args: Sequence[str], *mounts: Mount) -> Outcome:
        return command.run(self._go.job([verb, *self._flags, *args], *mounts))

    def list_packages(self) -> list[ListedPackage] | str:
        """List the packages, their tests and all that they import, or return the go command's complaint."""
        outcome = self._run(
            "list", ["-e", "-deps", "-test", "-pgo=off", listing.JSON_FLAG, "--", *self._patterns]
        )
        if not outcome.succeeded:
            return excerpt(outcome.stderr)
        packages = records.parse(command.as_json_array(outcome.stdout), list[ListedPackage])
        # With -e, the go command reports a failure and still exits with 0.
        if any(package.error for package in packages):
            faults.require_sound_machine(command.LIMITS, host_programs=self._go.host_programs)
        return packages

    def read_generated(self, path: str) -> str:
        """The source of a test's main package, which `list_packages` left in Go's build cache."""
        return self._go.cached(path).read_text("utf-8")

    def export(self, packages: Sequence[str]) -> dict[str, Path] | list[BuildProblem]:
        """Compile packages, and return their places in Go's build cache, or the complaints."""
        if not packages:
            return {}
        outcome = self._run(
            "list", ["-export", "-pgo=off", "-f={{.ImportPath}} {{.Export}}", "--", *packages]
        )
        if not outcome.succeeded:
            return _complaints(outcome)
        exported = {}
        for line in outcome.stdout.decode().splitlines():
            package, _, place = line.partition(" ")
            if not place:
                return [BuildProblem("", 0, f"{package} cannot be imported")]
            exported[package] = self._go.cached(place)
        return exported

    def build_tests(self, packages: Sequence[str], folder: Path) -> list[BuildProblem]:
        """Write the packages' test binaries to a folder. Returns the complaints, if that fails."""
        args = ["-c", "-vet=off", "-ldflags=-s -w", "-o", "/out/", *packages]
        outcome = self._run("test", args, Mount(folder, "/out", "rw"))
        return [] if outcome.succeeded else _complaints(outcome)
