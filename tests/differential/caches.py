"""Run riido on caches that no generated module has been in, without building Go's library for each."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from riido.api import Verifier, lock_task
from riido.core import cache
from tests.differential import edits, oracle
from tests.differential.model import go_file
from tests.samples import SOURCE, make_task

# Go's library and riido's own programs.
_COPIED_KINDS = ("gocache", "programs", "stamps")


def prime():
    """Have the ordinary cache build the library, for a module that is none of the generated ones."""
    source = SOURCE | {"library.go": go_file("twice", [], "", ["embed", *edits.LIBRARY])}
    with cache.scratch() as folder:
        lock_task(make_task(folder / "primer", source=source, settings='format = "off"', seconds=60), runs=1)


def _link_tree(source, target):
    for parent, folders, names in os.walk(source):
        folders[:] = [name for name in folders if name != oracle.CACHE_NAME]
        copy = target / Path(parent).relative_to(source)
        # Other users of the ordinary cache may remove things meanwhile.
        with suppress(FileNotFoundError):
            status = os.stat(parent)
            copy.mkdir(status.st_mode & 0o777)
            os.chown(copy, status.st_uid, status.st_gid)
        for name in names:
            with suppress(FileNotFoundError):
                os.link(f"{parent}/{name}", copy / name, follow_symlinks=False)


@contextmanager
def new_cache():
    """A copy of the ordinary cache's library. riido sees generated modules only in such copies."""
    with cache.scratch() as folder:
        for kind in _COPIED_KINDS:
            _link_tree(cache.root() / kind, folder / kind)
        yield folder


def _enter(root, goroot):
    os.environ.update(RIIDO_CACHE=str(root), RIIDO_GOROOTS=str(goroot))


def on_cache(root, toolchain, function, *args):
    """Call a function in a new process, which remembers nothing and knows only that cache."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _enter, (root, toolchain.root)) as pool:
        return pool.submit(function, *args).result()


def judge(folder, patches, fail_fast=False):
    verifier = Verifier(folder, fail_fast=fail_fast)
    return [verifier.verify(patch) for patch in patches]


def judge_fast(folder, patches):
    return judge(folder, patches, fail_fast=True)


def lock_and_judge(folder, patches):
    lock = lock_task(folder).lock
    assert not lock.excluded_tests, f"the lock excludes tests that go test passes: {lock.excluded_tests}"
    return judge(folder, patches)
