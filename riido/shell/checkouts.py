"""A checkout, and what its shell keeps from one command to the next.

Commands never see the checkout's own .git. A repository of theirs, which lies inside it, is mounted
over it, so no hook or setting that they write is read by a Git that runs outside.
"""

import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from riido.core import cache, files, forks, git
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.golang import gocache
from riido.golang.command import GOCACHE
from riido.sandbox import Mount, identity
from riido.sandbox.job import NOBODY
from riido.shell import owners, warming
from riido.shell.places import HOME, WARM_CACHE, WORKSPACE

_KEPT = {"gocache": GOCACHE, "home": HOME, "tmp": "/tmp"}
_REMEDY = "Make one with `riido task checkout`."
# It waits for a line, and runs its arguments if riido ends without sending one.
_GUARD = 'read -r line || exec "$@"'


def require_repository(folder: Path) -> None:
    if not folder.is_dir():
        raise Refusal("bad_path", f"{folder} is not a folder", _REMEDY)
    if (folder / ".git").is_symlink() or not (folder / ".git/objects").is_dir():
        raise Refusal("not_a_checkout", f"{folder} has no .git folder, so it is not a checkout", _REMEDY)


def _has_tree(folder: Path, warm: Path, tree: str) -> bool:
    """Git reads only the checkout's objects, and none of its settings."""
    env = {"GIT_DIR": str(warm / warming.REPOSITORY), "GIT_OBJECT_DIRECTORY": f"{folder}/.git/objects"}
    return git.git(warm, "cat-file", "-e", tree, check=False, env=env).returncode == 0


def _give_all(folder: Path, user: int, group: int) -> None:
    for path in folder, *folder.rglob("*"):
        os.chown(path, user, group, follow_symlinks=False)


@contextmanager
def _guarded(git_folder: Path, folders: list[str]) -> Iterator[None]:
    """Have the files taken back even if riido is killed."""
    program = [sys.executable, "-IS", owners.__file__, str(git_folder), str(NOBODY), *folders]
    theirs, ours = forks.pipe()
    with closing(theirs), closing(ours):
        with forks.postponed:
            guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "sh", *program],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        try:
            yield
        finally:
            os.write(ours.fileno(), b"\n")
            guard.wait()


class Checkout:
    def __init__(self, folder: Path, task_id: str, warm: cache.Entry) -> None:
        self.folder = folder
        self._warm = warm
        self._own = folder / ".git/riido"
        self._repository = self._own / "git"
        self._mark = self._own / "mark"
        tree = (warm.path / warming.TREE).read_text()
        if not self._own.exists() and _has_tree(folder, warm.path, tree):
            self._adopt(tree)
        is_ours = self._repository.resolve() == self._repository and self._mark.is_file()
        if not is_ours or not self._mark.read_bytes().startswith(tree.encode()):
            raise Refusal("not_a_checkout", f"{folder} is not a checkout of {task_id}", _REMEDY)
        self._name = self._current_name()
        self.kept = cache.entry("shells", self._name, self._fill, is_sound=Path.is_dir)

    def _adopt(self, tree: str) -> None:
        with cache.exclusive("adopting"):
            if self._own.exists():
                return
            with files.new_folder(self._own) as draft:
                shutil.copytree(self._warm.path / warming.REPOSITORY, draft / self._repository.name)
                files.write_new(draft / self._mark.name, f"{tree} {os.urandom(16).hex()}\n".encode())
                if identity.becomes_nobody():
                    owner = self._own.parent.stat()
                    _give_all(draft, owner.st_uid, owner.st_gid)

    def _current_name(self) -> str:
        """No copy of a file has its change time, so a copied checkout counts as a new one."""
        status = self._mark.stat()
        return key(self._warm.path.name, self._mark.read_bytes(), f"{status.st_ino} {status.st_ctime_ns}")

    def _fill(self, entry: Path) -> None:
        for name in _KEPT:
            files.make_folder(entry / name)
        # Go would start a process for it, and complain where there is no /proc.
        files.write_tree(entry / "home", {".config/go/telemetry/mode": b"off"})
        gocache.lend(self._warm.path / warming.BUILD_CACHE, WARM_CACHE, entry / "gocache")
        if identity.becomes_nobody():
            _give_all(entry, NOBODY, NOBODY)

    @property
    def mounts(self) -> list[Mount]:
        """As `rw` mounts they would all be measured, and change owners, around each command."""
        return [
            Mount(self.folder, WORKSPACE, "shared"),
            Mount(self._repository, f"{WORKSPACE}/.git", "shared"),
            *(Mount(self.kept.path / name, place, "shared") for name, place in _KEPT.items()),
            Mount(self._warm.path / warming.BUILD_CACHE, WARM_CACHE),
        ]

    def _is_same(self) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._current_name() == self._name
        return False

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let commands write to it. Any number of threads and processes may do so at once."""
        if not self._is_same():
            message = f"{self.folder} was removed or replaced after its shell was opened"
            raise Refusal("not_a_checkout", message, "Open a new shell.")
        # A command may have shut itself out, and must not keep the next sandbox from starting.
        if (mode := self.folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            self.folder.chmod(mode | stat.S_IRWXU)
        with ExitStack() as stack:
            if identity.becomes_nobody():
                git_folder = self._own.parent
                folders = [str(self.folder), str(self._repository)]
                stack.enter_context(_guarded(git_folder, folders))
                opened = forks.Private(partial(os.open, git_folder, os.O_RDONLY | os.O_DIRECTORY))
                stack.callback(opened.close)
                stack.callback(owners.take_back, opened.fileno(), NOBODY, folders)
                owners.lend(opened.fileno(), NOBODY, folders)
            yield

    def discard(self) -> None:
        """Remove what the cache keeps for it."""
        with cache.scratch() as scratch:
            self.kept.path.rename(scratch / "kept")
        cache.forget(self.kept.path)
