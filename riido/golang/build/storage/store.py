"""Files that a build keeps, each under the key of all that went into it.

A key leads, through a note, to a file that is named by its own digest. The note also holds the file's
stamp from when that digest was last checked, so a damaged file is found, and counts as missing.
"""

import logging
import os
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic_core import to_json

from riido.core import cache, files, forks, records
from riido.core.cache import growth, inventory
from riido.core.cache.uses import Uses
from riido.core.digests import key

_log = logging.getLogger(__name__)
T = TypeVar("T")
# Locking a task is one process, and its first verdict may be its last.
_OFTEN = 3


class HashedFile(NamedTuple):
    path: str
    digest: str

    @classmethod
    def of(cls, path: str | Path) -> "HashedFile":
        return cls(str(path), key(Path(path).read_bytes()))


class _Note(NamedTuple):
    digest: str
    stamp: str


class ObjectStore:
    """Safe for many threads and processes."""

    def __init__(self, folder: Path, scope: str = "", uses: Uses | None = None) -> None:
        """Stores with different scopes may share a folder, and so their equal files."""
        self._folder = folder
        self._scope = scope
        self._uses = uses

    @classmethod
    def shared(cls, scope: str, uses: Uses) -> "ObjectStore":
        """The cache's own. No trim takes a file that it hands out while the entry of `uses` is held."""
        return cls(cache.root() / cache.OBJECTS, scope, uses)

    def _use(self, digests: Iterable[str]) -> None:
        if self._uses:
            self._uses.add(f"{cache.OBJECTS}/{digest}" for digest in digests)

    def _draft(self) -> str:
        return f"{self._folder}/draft-{os.urandom(8).hex()}"

    def _note(self, name: str) -> str:
        return f"{self._folder}/{key(self._scope, name)}.note"

    def _write_note(self, name: str, file: HashedFile) -> None:
        # A link is the one kind of file that is written whole in a single step.
        draft = self._draft()
        os.symlink(f"{file.digest} {inventory.stamp(file.path)}", draft)
        os.replace(draft, self._note(name))

    def _read_note(self, name: str) -> _Note | None:
        with suppress(OSError):
            digest, _, stamp = os.readlink(self._note(name)).partition(" ")
            return _Note(digest, stamp)
        return None

    def _sound_file(self, name: str, note: _Note) -> HashedFile | None:
        file = HashedFile(f"{self._folder}/{note.digest}", note.digest)
        with suppress(OSError):
            if inventory.stamp(file.path) == note.stamp:
                return file
            if HashedFile.of(file.path) == file:
                self._write_note(name, file)
                return file
        return None

    def get_all(self, names: Collection[str], what: str = "compiled file") -> dict[str, HashedFile]:
        """Those that are there. `what` is for the log."""
        notes = {name: note for name in names if (note := self._read_note(name))}
        self._use(note.digest for note in notes.values())
        found = {name: file for name, note in notes.items() if (file := self._sound_file(name, note))}
        for name in names:
            _log.debug("cache %s: %s %s", "hit" if name in found else "miss", what, name)
        return found

    def get(self, name: str, what: str = "compiled file") -> HashedFile | None:
        return self.get_all([name], what).get(name)

    def _put(self, name: str, file: HashedFile) -> HashedFile:
        kept = HashedFile(f"{self._folder}/{file.digest}", file.digest)
        draft = self._draft()
        os.link(file.path, draft)
        os.replace(draft, kept.path)
        # Renaming one link of a file over another leaves both.
        with suppress(FileNotFoundError):
            os.unlink(draft)
        self._write_note(name, kept)
        return kept

    def put_all(self, made: Mapping[str, HashedFile], *, are_new: bool = True) -> dict[str, HashedFile]:
        """The files must be on the cache's file system. Unless they `are_new`, it has them already."""
        files.make_folder(self._folder)
        self._use(file.digest for file in made.values())
        kept = {name: self._put(name, file) for name, file in made.items()}
        if self._uses:
            size = sum(os.lstat(file.path).st_size for file in kept.values()) if are_new else 0
            growth.add(size + len(kept) * growth.BLOCK)
        return kept

    def put(self, name: str, file: HashedFile) -> HashedFile:
        return self.put_all({name: file})[name]


class RecordStore:
    """Answers that took long to find."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store

    def recall(self, name: str, kind: type[T]) -> T | None:
        """What `remember` kept under that name."""
        kept = self._store.get(name, f"record of {kind.__name__}")
        if kept is None:
            return None
        return records.read(Path(kept.path), kind)

    def remember(self, name: str, record: object) -> None:
        with cache.scratch() as folder:
            files.write_new(folder / name, to_json(record))
            self._store.put(name, HashedFile.of(folder / name))

    def recall_or_make(self, name: str, kind: type[T], make: Callable[[], T]) -> T:
        record = self.recall(name, kind)
        if record is None:
            record = make()
            self.remember(name, record)
        return record


class BuiltFiles:
    """What one project builds. A file that `lasts` is kept for all projects, and any other for this one."""

    def __init__(self, lasting: ObjectStore) -> None:
        self._lasting = lasting
        self._records = RecordStore(lasting)
        # By process, since a forked child may outlive its parent's folder.
        self._passing: dict[int, ObjectStore] = {}
        self._making = forks.ThreadLock()

    def _passing_store(self) -> ObjectStore:
        with self._making:
            if os.getpid() not in self._passing:
                stack = ExitStack()
                self._passing[os.getpid()] = ObjectStore(stack.enter_context(cache.scratch()))
                weakref.finalize(self, stack.close)
            return self._passing[os.getpid()]

    def get(self, name: str, *, lasts: bool = False) -> HashedFile | None:
        if file := self._lasting.get(name):
            return file
        passing = self._passing.get(os.getpid())
        file = passing.get(name) if passing else None
        return self._lasting.put(name, file) if file and lasts else file

    def put(self, name: str, file: HashedFile, *, lasts: bool) -> HashedFile:
        store = self._lasting if lasts else self._passing_store()
        return store.put(name, file)

    def is_often_made(self, name: str) -> bool:
        """Count this process among those that made the file. A binary is large, and must earn its space."""
        tally = key("makers", name)
        makers = {os.getpid(), *(self._records.recall(tally, list[int]) or ())}
        self._records.remember(tally, sorted(makers))
        return len(makers) >= _OFTEN
