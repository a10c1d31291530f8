"""A new checkout of a task, with a Go that works offline."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.digests import key
from riido.experiments.agents.adapter import TOOLS, WORKSPACE
from riido.golang import command
from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount
from riido.task import checkout, sources
from riido.task.loading import Task

_LIBRARY = f"{TOOLS}/library"


class Workspace(NamedTuple):
    # The attempt's own folder on the host. The checkout is `tree`, inside it.
    folder: Path
    tree: Path
    base: Mapping[str, bytes]
    mounts: list[Mount]
    # Other versions of the task's module, by their place in the sandbox.
    covered: list[str]


def _standard_library(toolchain: Toolchain) -> cache.Entry:
    """A build cache that no task has touched: the verifier's own holds compiled references."""

    def fill(folder: Path) -> None:
        with cache.scratch() as empty:
            job = command.go_job(
                toolchain, ["build", "testing/internal/testdeps"], source=empty, gocache=folder
            )
            command.must_run(job, "compile the standard library")

    return cache.entry("gocache", key("agents", toolchain.identity), fill)


def _lend_entries(source: Path, target: Path) -> None:
    """Give the agent a cache of its own, whose large files are links into the read-only one."""
    for name, entry in files.walk(source):
        files.make_folder((target / name).parent)
        if name.endswith("-d"):
            os.symlink(f"{_LIBRARY}/{name}", target / name)
        elif name.endswith("-a"):
            shutil.copyfile(entry.path, target / name)
    # Go would otherwise drop the entries that it could not mark as used.
    files.write_new(target / "trim.txt", b"%d" % time.time())


def _other_versions(module: str, toolchain: Toolchain) -> list[str]:
    """Go's own commands vendor some modules. Dependencies never bring the source of the main one."""
    vendored = f"src/cmd/vendor/{module}"
    return [f"{GOROOT}/{vendored}"] if (toolchain.root / vendored).is_dir() else []


@contextmanager
def opened(task: Task) -> Iterator[Workspace]:
    toolchain, base = releases.find(task.lock.recipe.toolchain), sources.base_tree(task)
    dependencies, library = downloads.dependencies(toolchain, base), _standard_library(toolchain)
    with cache.scratch() as folder:
        checkout.checkout(task, folder / "tree")
        _lend_entries(library.path, folder / "gocache")
        mounts = [
            Mount(folder / "tree", WORKSPACE, "rw"),
            Mount(folder / "gocache", GOCACHE, "rw"),
            Mount(library.path, _LIBRARY),
            Mount(toolchain.root, GOROOT),
            Mount(dependencies.path, GOMODCACHE),
        ]
        covered = _other_versions(task.lock.recipe.module, toolchain)
        yield Workspace(folder, folder / "tree", base, mounts, covered)


@contextmanager
def empty() -> Iterator[Workspace]:
    with cache.scratch() as folder:
        tree = files.make_folder(folder / "tree")
        yield Workspace(folder, tree, {}, [Mount(tree, WORKSPACE, "rw")], [])
