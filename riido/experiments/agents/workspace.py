"""A new checkout of a task, with a Go that works offline."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.digests import key
from riido.experiments.agents.places import TOOLS, WORKSPACE
from riido.golang import command, gocache
from riido.golang.command import GOCACHE
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount
from riido.shell import task_go
from riido.shell.task_go import TestedPackages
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


@contextmanager
def opened(task: Task) -> Iterator[AgentWorkspace]:
    base = sources.base_tree(task)
    go = task_go.of(task)
    library = _standard_library(go.project.toolchain)
    with cache.scratch() as folder:
        checkout.checkout(task, folder / "tree")
        gocache.lend(library.path, _LIBRARY, folder / "gocache")
        mounts = [
            Mount(folder / "tree", WORKSPACE, "rw"),
            Mount(folder / "gocache", GOCACHE, "rw"),
            Mount(library.path, _LIBRARY),
            *go.mounts,
        ]
        links = task.lock.special_files.of_source.links
        yield AgentWorkspace(folder, folder / "tree", base, links, mounts, go.covered, go.env, go.tested)


@contextmanager
def empty() -> Iterator[AgentWorkspace]:
    with cache.scratch() as folder:
        tree = files.make_folder(folder / "tree")
        yield AgentWorkspace(
            folder, tree, base={}, links={}, mounts=[Mount(tree, WORKSPACE, "rw")], covered=[]
        )
