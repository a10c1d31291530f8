"""The compiled form of the packages that no candidate can affect: Go's library and the dependencies.

The go command compiles them. riido keeps a link to each, out of reach of Go's own trimming.
"""

from collections.abc import Sequence

from riido.core import cache
from riido.core.digests import key
from riido.golang import gocache
from riido.golang.build.problems import BuildProblem
from riido.golang.build.project import Project, Workspace
from riido.golang.build.store import HashedFile
from riido.golang.build.workspace_command import WorkspaceCommand


def _kept(project: Project, packages: Sequence[str]) -> dict[str, HashedFile]:
    found = {}
    for package in packages:
        if archive := project.library.get(key(package)):
            found[package] = archive
    return found


def archives(
    project: Project, workspace: Workspace, packages: Sequence[str]
) -> dict[str, HashedFile] | list[BuildProblem]:
    found = _kept(project, packages)
    if len(found) == len(packages):
        return found
    # Two processes that both found the cache empty would each compile all of the library.
    with cache.exclusive("export"):
        found = _kept(project, packages)
        missing = [package for package in packages if package not in found]
        if not missing:
            return found
        go = WorkspaceCommand(project, workspace)
        exported = go.export(missing)
        if isinstance(exported, list):
            return exported
        for package, output in exported.items():
            gocache.require_sound(output)
            found[package] = project.library.put(key(package), HashedFile.of(output))
    return found
