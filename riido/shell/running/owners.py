"""Under root, lend a checkout's files to the sandbox's user, and take them back.

The checkout's own .git is never lent, so its owner is the one to whom they return. Whoever has
them lent holds a shared lock on that folder. This file also runs as a program, after riido was
killed, and so imports nothing of riido's.
"""

import fcntl
import os
import stat
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

# Twice as deep as any tree that riido reads.
_DEEPEST = 200
_UNCHANGED = -1
# A sandbox outlives a killed riido for a moment, and may write during it.
_PAUSES_AFTER_KILL = (0.1, 2)

# Gives a file's new user and group, or None to leave it alone.
Choice = Callable[[os.stat_result], tuple[int, int] | None]


def _change_below(folder: int, choose: Choice, depth: int) -> None:
    """Commands may be running there, so names are taken from open folders and no link is followed."""
    for name in os.listdir(folder):
        if name == ".git" and depth == 0:
            continue
        try:
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if owner := choose(status):
                os.chown(name, *owner, dir_fd=folder, follow_symlinks=False)
            if not stat.S_ISDIR(status.st_mode) or depth == _DEEPEST:
                continue
            inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        except OSError:
            continue
        try:
            _change_below(inner, choose, depth + 1)
        finally:
            os.close(inner)


def _change(folders: Sequence[str], choose: Choice) -> None:
    for path in folders:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if owner := choose(os.fstat(folder)):
                os.fchown(folder, *owner)
            _change_below(folder, choose, 0)
        finally:
            os.close(folder)


def lend(git_folder: int, borrower: int, folders: Sequence[str]) -> None:
    owner = os.fstat(git_folder)

    def choose(status: os.stat_result) -> tuple[int, int] | None:
        if status.st_uid not in (0, owner.st_uid):
            return None
        return borrower, borrower if status.st_gid == owner.st_gid else _UNCHANGED

    fcntl.flock(git_folder, fcntl.LOCK_SH)
    _change(folders, choose)


def take_back(git_folder: int, borrower: int, folders: Sequence[str]) -> None:
    """If another command still runs there, that one does it when it ends."""
    owner = os.fstat(git_folder)

    def choose(status: os.stat_result) -> tuple[int, int] | None:
        if status.st_uid != borrower:
            return None
        return owner.st_uid, owner.st_gid if status.st_gid == borrower else _UNCHANGED

    fcntl.flock(git_folder, fcntl.LOCK_UN)
    with suppress(BlockingIOError):
        fcntl.flock(git_folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _change(folders, choose)
        fcntl.flock(git_folder, fcntl.LOCK_UN)


def _after_kill(git_folder: str, borrower: str, *folders: str) -> None:
    opened = os.open(git_folder, os.O_RDONLY | os.O_DIRECTORY)
    for seconds in _PAUSES_AFTER_KILL:
        time.sleep(seconds)
        take_back(opened, int(borrower), folders)


if __name__ == "__main__":
    _after_kill(*sys.argv[1:])
