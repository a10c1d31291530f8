"""A new checkout of a task, with a Go that works offline and has compiled the untouched source."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.errors import Unavailable
from riido.core.system import process
from riido.experiments.agents.places import WORKSPACE
from riido.golang import gocache
from riido.golang.command import GOCACHE
from riido.sandbox import Mount
from riido.shell import jobs, task_go, warming
from riido.shell.places import WARM_CACHE
from riido.shell.task_go import TestedPackages
from riido.task import checkout
from riido.task.loading import Task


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


@contextmanager
def _scratch_of_many_files() -> Iterator[Path]:
    """Threads that each delete thousands of files spend more on taking turns in Python than on the files."""
    with cache.scratch() as folder:
        try:
            yield folder
        finally:
            # The scratch folder's own removal takes whatever is left, such as a read-only folder.
            with suppress(Unavailable):
                process.run(["rm", "-rf", "--", folder / "gocache", folder / "tree"], check=False)


@contextmanager
def opened(task: Task) -> Iterator[AgentWorkspace]:
    source = checkout.source_of(task)
    go = task_go.of(task)
    # Held to the end, since the loan's outputs are links into it.
    warm = warming.of(task, go, jobs.common_job(task, go), whole_modules=True)
    compiled = warm.path / warming.BUILD_CACHE
    with _scratch_of_many_files() as folder:
        source.check_out(folder / "tree")
        gocache.lend(compiled, WARM_CACHE, folder / "gocache")
        mounts = [
            Mount(folder / "tree", WORKSPACE, "rw"),
            Mount(folder / "gocache", GOCACHE, "rw"),
            Mount(compiled, WARM_CACHE),
            *go.mounts,
        ]
        links = task.lock.special_files.of_source.links
        yield AgentWorkspace(
            folder, folder / "tree", source.files, links, mounts, go.covered, go.env, go.tested
        )


@contextmanager
def empty() -> Iterator[AgentWorkspace]:
    with cache.scratch() as folder:
        tree = files.make_folder(folder / "tree")
        yield AgentWorkspace(
            folder, tree, base={}, links={}, mounts=[Mount(tree, WORKSPACE, "rw")], covered=[]
        )
