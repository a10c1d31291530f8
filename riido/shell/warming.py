"""What each checkout of a task starts with: its compiled packages, and a repository of one commit.

Only the go command runs here, on the untouched source. Nothing that an agent wrote ever comes back.
"""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from riido.core import cache, files, git
from riido.core.digests import key, tree_digest
from riido.core.errors import Unavailable
from riido.golang import command, layout
from riido.sandbox import Job, Mount
from riido.shell.common_cache import CommonCache
from riido.shell.places import TOOLS, WARM_CACHE, WORKSPACE
from riido.shell.task_go import TaskGo, TestedPackages
from riido.task.checkout import checkout
from riido.task.loading import Task

# The names in the entry. The last file holds the id of the commit's tree.
BUILD_CACHE, REPOSITORY, TREE = "gocache", "git", "tree"
# Lending a checkout to the sandbox's user moves each file's change time.
_GIT_SETTINGS = {"user.name": "agent", "user.email": "agent@example.com", "core.trustctime": "false"}
# Each of the two keeps its own facts from vet about every package below the tested ones.
# With -V the linker only prints its version, so no test binary is linked, and none is run.
_WARMING = (("test", "-ldflags=-V", "-exec=false"), ("vet",))
_ALL = "./..."
_FIRST_TEST = f"{TOOLS}/first/first_test.go"
_FIRST_TEST_TEXT = b'package first\n\nimport "testing"\n\nfunc TestFirst(t *testing.T) {}\n'


def _compile(job: Job, tested: TestedPackages, *, race: bool) -> None:
    """A source that does not build is a fair start for a task, so the go command may refuse it."""
    # Without a home, the go command starts no process for telemetry.
    variables = {**job.env, **tested.env, "HOME": ""}
    here = job._replace(cwd=posixpath.join(WORKSPACE, tested.folder), env=variables)
    for verb, *options in _WARMING:
        for flags in [[], ["-race"]] if race else [[]]:
            command.run(here._replace(argv=[command.GO, verb, *flags, *options, *tested.patterns]))


def _rest_of_modules(go: TaskGo) -> list[TestedPackages]:
    """What else an agent is likely to compile: every package and, where there is no test, its first."""
    rest = [each._replace(patterns=[_ALL]) for each in go.tested if _ALL not in each.patterns]
    if not any(map(layout.is_test, go.project.source)):
        rest += [each._replace(patterns=[_FIRST_TEST]) for each in go.tested]
    return rest


def _fill_build_cache(
    common: Job, go: TaskGo, rest: Sequence[TestedPackages], tree: Path, folder: Path
) -> None:
    loan = tree.with_name("loan")
    with CommonCache(go.project.toolchain).lent(loan, WARM_CACHE, keep_in=folder) as lender:
        mounts = [Mount(tree, WORKSPACE, "rw"), Mount(loan, command.GOCACHE, "rw"), Mount(lender, WARM_CACHE)]
        staged = {**common.files, _FIRST_TEST: _FIRST_TEST_TEXT}
        job = common._replace(mounts=[*common.mounts, *mounts], files=staged, limits=command.LIMITS)
        for tested in go.tested:
            _compile(job, tested, race=go.project.race)
        for tested in rest:
            # A module that is too large for the limits keeps what was compiled until then.
            with suppress(Unavailable):
                _compile(job, tested, race=False)


def of(task: Task, go: TaskGo, common: Job, *, whole_modules: bool = False) -> cache.Entry:
    """Without `whole_modules`, only the packages that the task tests are compiled."""
    rest = _rest_of_modules(go) if whole_modules else []

    def fill(entry: Path) -> None:
        with cache.scratch() as scratch:
            tree = scratch / "tree"
            checkout(task, tree)
            for name, value in _GIT_SETTINGS.items():
                git.git(tree, "config", name, value)
            files.write_new(entry / TREE, git.git(tree, "rev-parse", "main^{tree}").stdout.strip())
            (tree / ".git").rename(entry / REPOSITORY)
            _fill_build_cache(common, go, rest, tree, entry / BUILD_CACHE)

    lock, project = task.lock, go.project
    source = [lock.digests.source, tree_digest(task.definition.source.stand_ins()), repr(lock.special_files)]
    build = [
        project.toolchain.identity,
        project.modules.name,
        repr(project.settings),
        repr([*go.tested, *rest]),
    ]
    return cache.entry("warm", key("shell", repr(_WARMING), *source, *build), fill)
