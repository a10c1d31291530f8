"""Files that a build keeps, each under the key of all that went into it.

A key leads, through a note, to a file that is named by its own digest. The note also tells how the
file stood when that digest was last checked, so a damaged file is found, and counts as missing.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.core.cache.inventory import boot_id
from riido.core.digests import key

_log = logging.getLogger(__name__)


class Made(NamedTuple):
    path: str
    digest: str


def digest_of(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:
        return key(file.read())


def _standing(path: str) -> str:
    """A power cut can lose a file's content and leave its size and time, but it starts a new boot."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {boot_id()}"


class Store:
    """Safe for many threads and processes."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)

    def _draft(self) -> str:
        return f"{self._folder}/draft-{os.urandom(8).hex()}"

    def _write_note(self, name: str, made: Made) -> None:
        # A link is the one kind of file that is written whole in a single step.
        os.symlink(f"{made.digest} {_standing(made.path)}", draft := self._draft())
        os.replace(draft, f"{self._folder}/{name}.note")

    def get(self, name: str, what: str = "compiled file") -> Made | None:
        """`what` is for the log."""
        made = self._find(name)
        _log.debug("cache %s: %s %s", "hit" if made else "miss", what, name)
        return made

    def _find(self, name: str) -> Made | None:
        with suppress(OSError):
            digest, _, standing = os.readlink(f"{self._folder}/{name}.note").partition(" ")
            made = Made(f"{self._folder}/{digest}", digest)
            if _standing(made.path) == standing:
                return made
            if digest_of(made.path) == digest:
                self._write_note(name, made)
                return made
        return None

    def put(self, name: str, made: Made) -> Made:
        """The file must be on the cache's file system."""
        kept = Made(f"{self._folder}/{made.digest}", made.digest)
        os.link(made.path, draft := self._draft())
        os.replace(draft, kept.path)
        # Renaming one link of a file over another leaves both.
        with suppress(FileNotFoundError):
            os.unlink(draft)
        self._write_note(name, kept)
        return kept
