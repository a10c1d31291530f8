"""What each checkout of a task starts with: its compiled packages, and a repository of one commit.

Only the go command runs here, on the untouched source. Nothing that an agent wrote ever comes back.
"""

import os
import posixpath
from pathlib import Path

from riido.core import cache, files, git
from riido.core.cache import build_caches
from riido.core.cache.build_caches import ACTION
from riido.core.digests import key, tree_digest
from riido.golang import command, gocache
from riido.sandbox import Job, Mount
from riido.shell.places import WARM_CACHE, WORKSPACE
from riido.shell.task_go import TaskGo
from riido.task.checkout import checkout
from riido.task.loading import Task

# The names in the entry. The last file holds the id of the commit's tree.
BUILD_CACHE, REPOSITORY, TREE = "gocache", "git", "tree"
# Lending a checkout to the sandbox's user moves each file's change time.
_GIT_SETTINGS = {"user.name": "agent", "user.email": "agent@example.com", "core.trustctime": "false"}
# Each of the two keeps its own facts from vet about every package below the tested ones.
# With -V the linker only prints its version, so no test binary is linked, and none is run.
_WARMING = (("test", "-ldflags=-V", "-exec=false"), ("vet",))
_LONG_AGO = 1


def _compile(common: Job, go: TaskGo, mounts: list[Mount]) -> None:
    """A source that does not build is a fair start for a task, so the go command may refuse it."""
    job = common._replace(mounts=[*common.mounts, *mounts], limits=command.LIMITS)
    variants = [[], ["-race"]] if go.project.race else [[]]
    for folder, patterns, env in go.tested:
        # Without a home, the go command starts no process for telemetry.
        variables = {**common.env, **env, "HOME": ""}
        here = job._replace(cwd=posixpath.join(WORKSPACE, folder), env=variables)
        for verb, *options in _WARMING:
            for flags in variants:
                command.run(here._replace(argv=[command.GO, verb, *flags, *options, *patterns]))


def _link_used(loan: Path, lender: Path, folder: Path) -> None:
    """Give `folder` the actions that the go command read or wrote in the loan, with their outputs."""
    actions = [each for each in build_caches.entries(loan, ACTION) if each.stat().st_mtime > _LONG_AGO]
    names = {action.name for action in actions}
    names.update(filter(None, (build_caches.output_of(f"{lender}/{name[:2]}/{name}") for name in [*names])))
    files.make_folder(folder)
    for name in names:
        if (lender / name[:2] / name).is_file():
            os.link(lender / name[:2] / name, files.make_folder(folder / name[:2]) / name)


def _fill_build_cache(common: Job, go: TaskGo, tree: Path, loan: Path, folder: Path) -> None:
    """One cache serves the warming of all tasks. It is never shown: one task's source solves another."""
    # Two processes that both found it empty would each compile all of Go's library.
    with cache.exclusive("warming-shells"):
        of_all = gocache.for_lending(f"shells-{key(go.project.toolchain.identity)}")
        gocache.lend(of_all.path, WARM_CACHE, loan)
        # The go command then sets the time of each that it reads.
        for action in build_caches.entries(loan, ACTION):
            os.utime(action, (_LONG_AGO, _LONG_AGO))
        mounts = [Mount(loan, command.GOCACHE, "rw"), Mount(of_all.path, WARM_CACHE)]
        _compile(common, go, [Mount(tree, WORKSPACE, "rw"), *mounts])
        gocache.take_back(loan, of_all.path)
        _link_used(loan, of_all.path, folder)


def of(task: Task, go: TaskGo, common: Job) -> cache.Entry:
    def fill(entry: Path) -> None:
        with cache.scratch() as scratch:
            tree = scratch / "tree"
            checkout(task, tree)
            for name, value in _GIT_SETTINGS.items():
                git.git(tree, "config", name, value)
            files.write_new(entry / TREE, git.git(tree, "rev-parse", "main^{tree}").stdout.strip())
            (tree / ".git").rename(entry / REPOSITORY)
            _fill_build_cache(common, go, tree, scratch / "loan", entry / BUILD_CACHE)

    lock, project = task.lock, go.project
    source = [lock.digests.source, tree_digest(task.definition.source.stand_ins()), repr(lock.special_files)]
    build = [project.toolchain.identity, project.modules.name, repr(project.settings), repr(go.tested)]
    return cache.entry("warm", key("shell", repr(_WARMING), *source, *build), fill)
