"""A new checkout of a task, with a Go that works offline."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.digests import key
from riido.experiments.agents.places import TOOLS, WORKSPACE
from riido.golang import c_tools, command, gocache
from riido.golang.build.project import Project
from riido.golang.command import ENVIRONMENT, GOCACHE, GOMODCACHE, GOROOT
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount
from riido.task import checkout, sources
from riido.task.loading import Task
from riido.verify.prepared_task import PreparedTask

_LIBRARY = f"{TOOLS}/library"


class TestedPackages(NamedTuple):
    """Those that one go command builds: of a module that stands alone, or of a go.work."""

    folder: str
    patterns: Sequence[str]
    env: Mapping[str, str]


class AgentWorkspace(NamedTuple):
    # The attempt's own folder on the host. The checkout is `tree`, inside it.
    folder: Path
    tree: Path
    base: Mapping[str, bytes]
    links: Mapping[str, str]
    mounts: list[Mount]
    # Other versions of the task's module, by their place in the sandbox.
    covered: list[str]
    # The go command's variables, over riido's usual ones.
    env: Mapping[str, str] = {}
    tested: Sequence[TestedPackages] = ()

    def count_processes(self) -> int:
        """Count the processes that still have it mounted, without taking the sandbox's word."""
        name = self.folder.name.encode()
        count = 0
        for pid in filter(str.isdigit, os.listdir("/proc")):
            # A process may end meanwhile.
            with suppress(OSError):
                if name in Path(f"/proc/{pid}/mountinfo").read_bytes():
                    count += 1
        return count


def _standard_library(toolchain: Toolchain) -> cache.Entry:
    """A build cache that no task has touched: the verifier's own holds compiled references."""

    def fill(folder: Path) -> None:
        with cache.scratch() as empty:
            go = command.GoCommand(toolchain, empty, gocache.BuildCache(folder))
            command.must_run(go.job(["build", "testing/internal/testdeps"]), "compile the standard library")

    return cache.entry("gocache", key("agents", toolchain.identity), fill)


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


@contextmanager
def opened(task: Task) -> Iterator[AgentWorkspace]:
    lock = task.lock
    toolchain = releases.find(lock.recipe.toolchain)
    base = sources.base_tree(task)
    project = PreparedTask(task, toolchain, lock.digests.source, lock.build, lock.special_files).project
    tested = []
    env: dict[str, str] = {}
    for number, (root, patterns) in enumerate(project.patterns.items()):
        variables = _go_variables(project, number)
        tested.append(TestedPackages(root.folder, patterns, variables))
        env |= variables
    library = _standard_library(toolchain)
    with cache.scratch() as folder:
        checkout.checkout(task, folder / "tree")
        gocache.lend(library.path, _LIBRARY, folder / "gocache")
        mounts = [
            Mount(folder / "tree", WORKSPACE, "rw"),
            Mount(folder / "gocache", GOCACHE, "rw"),
            Mount(library.path, _LIBRARY),
            Mount(toolchain.root, GOROOT),
            *project.modules.whole_mounts(),
        ]
        covered = _other_versions(lock.recipe.module, toolchain)
        links = lock.special_files.of_source.links
        yield AgentWorkspace(folder, folder / "tree", base, links, mounts, covered, env, tested)


@contextmanager
def empty() -> Iterator[AgentWorkspace]:
    with cache.scratch() as folder:
        tree = files.make_folder(folder / "tree")
        yield AgentWorkspace(
            folder, tree, base={}, links={}, mounts=[Mount(tree, WORKSPACE, "rw")], covered=[]
        )
