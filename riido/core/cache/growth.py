"""A running total of the cache's size, so that it need not be measured for each task.

Whoever adds to the cache says about how much. The total errs upward, and each measurement corrects it.
"""

import os
import stat
from contextlib import suppress
from typing import NamedTuple

from riido.core.cache import folders
from riido.core.cache.inventory import names_in

BLOCK = 4096
# File times come from a coarser clock than Python's.
CLOCK_SLACK = 0.05


class Total(NamedTuple):
    # The last measurement, and the cap at that time.
    measured: int
    cap: int
    added: int
    # How much had been added when Go's build caches were last aged.
    added_when_aged: int


def read() -> Total | None:
    """None if the cache has never been measured."""
    with suppress(OSError, ValueError, TypeError):
        return Total(*map(int, os.readlink(folders.lock_path("total")).split()))
    return None


def _write(total: Total) -> None:
    # A link is written whole in a single step.
    draft = folders.lock_path("total.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(" ".join(map(str, total)))
    draft.replace(folders.lock_path("total"))


def add(size: int) -> None:
    with folders.exclusive("adding"):
        if total := read():
            _write(total._replace(added=total.added + size))


def add_folder(folder: os.PathLike[str], since: float = 0) -> None:
    """A file with more than two names was there before: a new one has at most its own and a pool's."""
    start = os.fsencode(folder)
    size = BLOCK
    for name in names_in(start):
        status = os.lstat(start + b"/" + name)
        is_new = status.st_nlink <= 2 or stat.S_ISDIR(status.st_mode)
        if is_new and status.st_mtime >= since - CLOCK_SLACK:
            size += status.st_blocks * 512
    add(size)


def note_aging() -> None:
    with folders.exclusive("adding"):
        if total := read():
            _write(total._replace(added_when_aged=total.added))


def note_measurement(size: int, cap: int, before: Total | None) -> None:
    """What was added since `before` may have been missed."""
    with folders.exclusive("adding"):
        now = read()
        meanwhile = max(0, now.added - before.added) if now and before else 0
        _write(Total(size, cap, meanwhile, 0))
