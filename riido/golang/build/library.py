"""The compiled form of the packages that no candidate can affect: Go's library and the dependencies.

The go command compiles them. riido keeps a link to each, out of reach of Go's own trimming.
"""

from collections.abc import Mapping

from riido.core import cache
from riido.golang import gocache
from riido.golang.build.plan import External
from riido.golang.build.problems import BuildProblem
from riido.golang.build.project import Project
from riido.golang.build.storage.store import HashedFile
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.build.workspace_command import WorkspaceCommand


def _kept(project: Project, packages: Mapping[str, External]) -> dict[str, HashedFile]:
    kept = project.library.get_all({package.key for package in packages.values()})
    return {identifier: kept[package.key] for identifier, package in packages.items() if package.key in kept}


def archives(
    project: Project, workspace: Workspace, packages: Mapping[str, External]
) -> dict[str, HashedFile] | list[BuildProblem]:
    found = _kept(project, packages)
    if len(found) == len(packages):
        return found
    # Two processes that both found the cache empty would each compile all of the library.
    with cache.exclusive("export"):
        for root in range(len(project.roots)):
            found = _kept(project, packages)
            here = {name: package for name, package in packages.items() if package.root == root}
            missing = {name: package for name, package in here.items() if name not in found}
            go = WorkspaceCommand(project, workspace, root)
            exported = go.export([package.path for package in missing.values()])
            if isinstance(exported, list):
                return exported
            for output in exported.values():
                gocache.require_sound(output)
            made = {package.key: HashedFile.of(exported[package.path]) for package in missing.values()}
            kept = project.library.put_all(made, are_new=False)
            found |= {identifier: kept[package.key] for identifier, package in missing.items()}
    return found
