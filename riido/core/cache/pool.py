"""Store equal files once: each entry's copy is a hard link to one file, which is named by its content.

Nothing is read from the pool alone, so a file that is lost or damaged there only costs some space.
No sandbox has it mounted, and nobody may write to a file that came from it.
"""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from riido.core import files
from riido.core.cache.folders import POOL, root
from riido.core.digests import key
from riido.core.errors import Refusal

# A short name keeps the folder small. Content is compared anyway.
_DIGITS = 24


def _link_if_equal(pooled: str, path: str, data: bytes, mode: int) -> bool:
    try:
        os.link(pooled, path)
    except OSError:
        return False
    with suppress(PermissionError), open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_mode & 0o7777 == mode and file.readall() == data:
            return True
    os.unlink(path)
    return False


class TreeWriter:
    """Fills one new folder, on the cache's file system."""

    def __init__(self, folder: Path) -> None:
        self._folder = files.make_folder(folder)
        self._pool = files.make_folder(root() / POOL)
        self._made = {""}
        self._written: Counter[str] = Counter()

    def _make_folder(self, name: str) -> None:
        if name not in self._made:
            self._make_folder(name.rpartition("/")[0])
            os.mkdir(f"{self._folder}/{name}")
            os.chmod(f"{self._folder}/{name}", 0o755)
            self._made.add(name)

    def write(self, name: str, data: bytes, mode: int = 0o644) -> str:
        """Returns the content's `key`."""
        if not files.is_inside(name):
            raise Refusal("unsafe_path", f"the name {name!r} leads out of its folder")
        self._make_folder(name.rpartition("/")[0])
        digest = key(data)
        # Equal files of one tree stay apart, since a program can tell that two names are one file.
        self._written[digest] += 1
        pooled = f"{self._pool}/{digest[:_DIGITS]}-{mode:o}-{self._written[digest]}"
        path = f"{self._folder}/{name}"
        if not _link_if_equal(pooled, path, data, mode):
            files.write_new(path, data, mode)
            with suppress(FileNotFoundError):
                os.unlink(pooled)
            with suppress(FileExistsError):
                os.link(path, pooled)
        return digest
