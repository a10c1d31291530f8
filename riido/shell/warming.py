"""What each checkout of a task starts with: its compiled packages, and a repository of one commit.

Only the go command runs here, on the untouched source. Nothing that an agent wrote ever comes back.
"""

import posixpath
from pathlib import Path

from riido.core import cache, files, git
from riido.core.digests import key, tree_digest
from riido.golang import command
from riido.sandbox import Job, Mount
from riido.shell.common_cache import CommonCache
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


def _fill_build_cache(common: Job, go: TaskGo, tree: Path, loan: Path, folder: Path) -> None:
    with CommonCache(go.project.toolchain).lent(loan, WARM_CACHE, keep_in=folder) as lender:
        mounts = [Mount(tree, WORKSPACE, "rw"), Mount(loan, command.GOCACHE, "rw"), Mount(lender, WARM_CACHE)]
        _compile(common, go, mounts)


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
