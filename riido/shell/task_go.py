"""A task's Go as an agent gets it: offline, and set to build the task as the verifier does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from riido.golang import c_tools
from riido.golang.build.project import Project
from riido.golang.command import ENVIRONMENT, GOMODCACHE, GOROOT
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount
from riido.task.loading import Task
from riido.verify.prepared_task import PreparedTask


class TestedPackages(NamedTuple):
    """Those that one go command builds: of a module that stands alone, or of a go.work."""

    folder: str
    patterns: Sequence[str]
    env: Mapping[str, str]


class TaskGo(NamedTuple):
    # It keeps what is mounted from being trimmed.
    project: Project
    # The toolchain, the modules and any C compiler's own folders.
    mounts: list[Mount]
    # Other versions of the task's module, by their place in the sandbox.
    covered: list[str]
    # The go command's variables, over riido's usual ones.
    env: Mapping[str, str]
    tested: Sequence[TestedPackages]


def _other_versions(module: str, toolchain: Toolchain) -> list[str]:
    """Go's own commands vendor some modules. Dependencies never bring the source of the main one."""
    vendored = f"src/cmd/vendor/{module}"
    return [f"{GOROOT}/{vendored}"] if (toolchain.root / vendored).is_dir() else []


def _go_variables(project: Project, root: int) -> dict[str, str]:
    """Under these, a plain `go test` builds the root's packages as the verifier does."""
    settings = project.settings
    found = project.go_settings(root)
    if settings.tags:
        flags = found.get("GOFLAGS", ENVIRONMENT["GOFLAGS"])
        found["GOFLAGS"] = f"{flags} -tags={','.join(settings.tags)}"
    if settings.race and not settings.c_compiler:
        found |= {"CGO_ENABLED": "1", "CC": c_tools.c_compiler()}
    if project.offered:
        # `go get` and `go mod tidy` then find the modules that a candidate may require.
        found["GOPROXY"] = f"file://{GOMODCACHE}/cache/download"
    return found


def of(task: Task) -> TaskGo:
    lock = task.lock
    toolchain = releases.find(lock.recipe.toolchain)
    project = PreparedTask(task, toolchain, lock.digests.source, lock.build, lock.special_files).project
    tested = []
    env: dict[str, str] = {}
    for number, (root, patterns) in enumerate(project.patterns.items()):
        variables = _go_variables(project, number)
        tested.append(TestedPackages(root.folder, patterns, variables))
        env |= variables
    mounts = [Mount(toolchain.root, GOROOT), *project.modules.whole_mounts(), *project.compiler_mounts()]
    return TaskGo(project, mounts, _other_versions(lock.recipe.module, toolchain), env, tested)
