"""A new checkout of a task, with a Go that works offline."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.digests import key
from riido.experiments.agents.places import TOOLS, WORKSPACE
from riido.golang import command, gocache
from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount
from riido.task import checkout, sources
from riido.task.loading import Task

_LIBRARY = f"{TOOLS}/library"


class AgentWorkspace(NamedTuple):
    # The attempt's own folder on the host. The checkout is `tree`, inside it.
    folder: Path
    tree: Path
    base: Mapping[str, bytes]
    links: Mapping[str, str]
    mounts: list[Mount]
    # Other versions of the task's module, by their place in the sandbox.
    covered: list[str]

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


@contextmanager
def opened(task: Task) -> Iterator[AgentWorkspace]:
    toolchain = releases.find(task.lock.recipe.toolchain)
    base = sources.base_tree(task)
    dependencies = downloads.dependencies(toolchain, base)
    library = _standard_library(toolchain)
    with cache.scratch() as folder:
        checkout.checkout(task, folder / "tree")
        gocache.lend(library.path, _LIBRARY, folder / "gocache")
        mounts = [
            Mount(folder / "tree", WORKSPACE, "rw"),
            Mount(folder / "gocache", GOCACHE, "rw"),
            Mount(library.path, _LIBRARY),
            Mount(toolchain.root, GOROOT),
            Mount(dependencies.path, GOMODCACHE),
        ]
        covered = _other_versions(task.lock.recipe.module, toolchain)
        links = task.lock.special_files.of_source.links
        yield AgentWorkspace(folder, folder / "tree", base, links, mounts, covered)


@contextmanager
def empty() -> Iterator[AgentWorkspace]:
    with cache.scratch() as folder:
        tree = files.make_folder(folder / "tree")
        yield AgentWorkspace(
            folder, tree, base={}, links={}, mounts=[Mount(tree, WORKSPACE, "rw")], covered=[]
        )
