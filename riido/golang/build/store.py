"""Files that a build keeps, each under the key of all that went into it.

A key leads, through a note, to a file that is named by its own digest. The note also holds the file's
stamp from when that digest was last checked, so a damaged file is found, and counts as missing.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import files
from riido.core.cache import inventory
from riido.core.digests import key

_log = logging.getLogger(__name__)


class HashedFile(NamedTuple):
    path: str
    digest: str

    @classmethod
    def of(cls, path: str | Path) -> "HashedFile":
        return cls(str(path), key(Path(path).read_bytes()))


class ObjectStore:
    """Safe for many threads and processes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _draft(self) -> str:
        return f"{self._folder}/draft-{os.urandom(8).hex()}"

    def _note(self, name: str) -> str:
        return f"{self._folder}/{name}.note"

    def _write_note(self, name: str, file: HashedFile) -> None:
        # A link is the one kind of file that is written whole in a single step.
        draft = self._draft()
        os.symlink(f"{file.digest} {inventory.stamp(file.path)}", draft)
        os.replace(draft, self._note(name))

    def _find(self, name: str) -> HashedFile | None:
        with suppress(OSError):
            digest, _, stamp = os.readlink(self._note(name)).partition(" ")
            file = HashedFile(f"{self._folder}/{digest}", digest)
            if inventory.stamp(file.path) == stamp:
                return file
            if HashedFile.of(file.path) == file:
                self._write_note(name, file)
                return file
        return None

    def get(self, name: str, what: str = "compiled file") -> HashedFile | None:
        """`what` is for the log."""
        file = self._find(name)
        _log.debug("cache %s: %s %s", "hit" if file else "miss", what, name)
        return file

    def put(self, name: str, file: HashedFile) -> HashedFile:
        """The file must be on the cache's file system."""
        files.make_folder(self._folder)
        kept = HashedFile(f"{self._folder}/{file.digest}", file.digest)
        draft = self._draft()
        os.link(file.path, draft)
        os.replace(draft, kept.path)
        # Renaming one link of a file over another leaves both.
        with suppress(FileNotFoundError):
            os.unlink(draft)
        self._write_note(name, kept)
        return kept
