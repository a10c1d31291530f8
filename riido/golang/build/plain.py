"""The plain path: the go command builds the test binaries, in the sandbox, with riido's driver.

It is the oracle for the fast path, and builds whatever that does not fully understand.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from riido.core import files
from riido.golang.build import listing
from riido.golang.build.fast import RUN_ONLY
from riido.golang.build.plan import Plan, Problem, path_of
from riido.golang.build.project import Project, Workspace
from riido.sandbox import Mount


def _binary_name(package: str) -> str:
    """As `go test -c` names it: by the last part of the path that is no major version."""
    parts = package.split("/")
    is_version = len(parts) > 1 and re.fullmatch(r"v(?:[2-9]|[1-9][0-9]+)", parts[-1])
    return f"{parts[-2 if is_version else -1]}.test"


def _rounds(packages: Sequence[str]) -> list[dict[str, str]]:
    """The go command refuses to write two binaries of one name in one call."""
    rounds: list[dict[str, str]] = []
    for package in packages:
        name = _binary_name(package)
        if all(name in each for each in rounds):
            rounds.append({})
        next(each for each in rounds if name not in each)[name] = package
    return rounds


class PlainBuild:
    def __init__(self, project: Project, workspace: Workspace, plan: Plan) -> None:
        self._project, self._workspace, self._plan = project, workspace, plan
        self._go = listing.go_command(project, workspace)
        self.problems: set[Problem] = set()

    def _new_folder(self) -> Path:
        return files.make_folder(self._workspace.out / f"plain-{os.urandom(8).hex()}")

    def _export(self, packages: Sequence[str]) -> dict[str, Path] | None:
        exported = listing.export(self._project, self._go, packages) if packages else {}
        if isinstance(exported, list):
            self.problems.update(exported)
            return None
        return exported

    def compiles(self, name: str) -> bool:
        return self._export([path_of(name)]) is not None

    def imports_of(self, name: str) -> dict[str, str] | None:
        """Where the tools see the compiled form of each import. None if one of them does not compile."""
        imports = self._plan.units[name].imports
        packages = {path: path_of(imported) for path, imported in imports.items() if path != "C"}
        if (exported := self._export([*packages.values()])) is None:
            return None
        folder, places = self._new_folder(), {}
        for number, (path, package) in enumerate(packages.items()):
            os.link(exported[package], folder / str(number))
            places[path] = self._project.toolbox.inside(folder / str(number))
        return places

    def programs(self) -> dict[str, Path] | None:
        """Each package's test binary. None if any package does not build."""
        programs = {}
        for packages in _rounds([binary.package for binary in self._plan.binaries]):
            folder = self._new_folder()
            args = ["-c", "-vet=off", "-ldflags=-s -w", "-o", "/out/", *packages.values()]
            outcome = listing.run_go(self._project, self._go, "test", args, Mount(folder, "/out", "rw"))
            if not outcome.succeeded:
                self.problems.update(listing.complaints(outcome))
                return None
            for name, package in packages.items():
                programs[package] = folder / name
                programs[package].chmod(RUN_ONLY)
        return programs if self._export(self._plan.untested) is not None else None
