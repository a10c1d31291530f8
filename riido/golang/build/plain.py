"""The plain path: the go command builds the test binaries, in the sandbox, with riido's driver.

It is the oracle for the fast path, and builds whatever that does not fully understand.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from riido.core import files
from riido.golang.build.plan import Binary, CompilePlan, path_of
from riido.golang.build.problems import BuildProblem
from riido.golang.build.project import Project, Workspace
from riido.golang.build.workspace_command import WorkspaceCommand
from riido.golang.testing.testrun import BuiltTests, binary_name


def _rounds(binaries: Sequence[Binary]) -> list[dict[str, Binary]]:
    """Binaries by file name, in groups: the go command refuses to write two of one name in one call."""
    rounds: list[dict[str, Binary]] = []
    for binary in binaries:
        name = binary_name(binary.package)
        with_room = [each for each in rounds if name not in each]
        if with_room:
            with_room[0][name] = binary
        else:
            rounds.append({name: binary})
    return rounds


class PlainBuild:
    """One workspace's build. It has the same methods as `FastBuild`."""

    def __init__(self, project: Project, workspace: Workspace, plan: CompilePlan) -> None:
        self._project = project
        self._workspace = workspace
        self._plan = plan
        self._go = WorkspaceCommand(project, workspace)
        self.problems: set[BuildProblem] = set()

    def _new_folder(self) -> Path:
        return files.make_folder(self._workspace.out / f"plain-{os.urandom(8).hex()}")

    def _export(self, packages: Sequence[str]) -> dict[str, Path] | None:
        exported = self._go.export(packages)
        if isinstance(exported, list):
            self.problems.update(exported)
            return None
        return exported

    def compiles(self, identifier: str) -> bool:
        return self._export([path_of(identifier)]) is not None

    def imports_of(self, identifier: str) -> dict[str, str] | None:
        """Where the tools see the compiled form of each import. None if one of them does not compile."""
        imports = self._plan.units[identifier].imports
        packages = {path: path_of(imported) for path, imported in imports.items() if path != "C"}
        exported = self._export(list(packages.values()))
        if exported is None:
            return None
        # The tools do not see Go's build cache.
        folder = self._new_folder()
        places = {}
        for number, (path, package) in enumerate(packages.items()):
            os.link(exported[package], folder / str(number))
            places[path] = self._project.toolbox.inside(folder / str(number))
        return places

    def programs(self) -> dict[str, BuiltTests] | None:
        """Each package's test binary. None if any package does not build."""
        programs = {}
        for binaries in _rounds(self._plan.binaries):
            folder = self._new_folder()
            if problems := self._go.build_tests([binary.package for binary in binaries.values()], folder):
                self.problems.update(problems)
                return None
            for name, binary in binaries.items():
                programs[binary.package] = self._project.built_tests(self._workspace, binary, folder / name)
        if self._export(self._plan.untested) is None:
            return None
        return programs
