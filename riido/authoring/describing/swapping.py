"""Replace several files of a folder at once, so that a kill leaves all the old ones or all the new.

A twin of the folder gets the new files, and the two change places in one step. The folder itself then gets
them too and comes back, since it may be someone's working directory.
"""

import ctypes
import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from riido.core import files
from riido.core.errors import is_of_machine

# The twin lies one level down in it, where nothing takes it for a task.
_WORKSHOP = ".riido-describing"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def _exchange(first: Path, second: Path) -> bool:
    """False where the system or the file system cannot, as with NFS."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    if renameat2 is None:
        return False
    return bool(renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _write(folder: Path, new: Mapping[str, bytes]) -> None:
    for name, content in new.items():
        path = folder / name
        # A sealed task's files may be closed to other users.
        like = path if path.exists() else folder / "prompt.md"
        files.write_atomic(path, content, replace=True, mode=like.stat().st_mode & 0o777)


@contextmanager
def alone_beside(folder: Path) -> Iterator[None]:
    """Keep other writers from the folders beside this one, and clear away what a killed one left."""
    parent = folder.resolve().parent
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        # Some network file systems lock no folder.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        files.remove_tree(parent / _WORKSHOP)
        yield
    finally:
        os.close(descriptor)


def clear_beside(folder: Path) -> None:
    if os.path.lexists(folder.resolve().parent / _WORKSHOP):
        with alone_beside(folder):
            pass


def _make_twin(folder: Path, twin: Path) -> bool:
    try:
        twin.parent.mkdir(mode=0o700)
    except OSError as error:
        if is_of_machine(error):
            raise
        return False
    shutil.copytree(folder, twin, symlinks=True, copy_function=_link_or_copy)
    return True


def replace_files(folder: Path, new: Mapping[str, bytes]) -> None:
    """Where folders cannot change places, the files land one by one. Call it within `alone_beside`."""
    folder = folder.resolve()
    twin = folder.parent / _WORKSHOP / folder.name
    try:
        has_twin = _make_twin(folder, twin)
        if has_twin:
            _write(twin, new)
        if has_twin and _exchange(twin, folder):
            # The change has landed, and the twin can stay if the folder cannot follow.
            with suppress(OSError):
                _write(twin, new)
                _exchange(twin, folder)
            files.sync(folder.parent)
        else:
            _write(folder, new)
    finally:
        files.remove_tree(twin.parent)
