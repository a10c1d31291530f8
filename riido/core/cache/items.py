"""Divide the cache into the things that a trim can remove one by one, and tell when each was last used."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from riido.core.cache import build_caches, folders, uses

# Only these are trimmed, so a RIIDO_CACHE that points at other data loses none of it.
KINDS = (
    *("tasks", folders.OBJECTS, "gocache", "warm", "shells", "programs", "unpacked", "views"),
    *("requirements", "modules", "repositories", "toolchains"),
)
_OBJECT_NAME = re.compile(r"[0-9a-f]{64}(\.note)?|draft-[0-9a-f]{16}")
_DRAFT_SECONDS = 60


@dataclass
class Item:
    # The folder of the cache in which it lies.
    kind: str
    name: str
    # An entry is one folder, with a lock of its own. The other forms are some single files.
    form: Literal["entry", "compiled", "go output", "download"]
    paths: list[str]
    used: float
    is_download: bool = False
    is_held: bool = False
    records: list[Path] = field(default_factory=list)
    # What removing it frees, once all that a trim would take before it is gone.
    bytes: int = 0

    @property
    def place(self) -> str:
        return f"{self.kind}/{self.name}"


def _listing(folder: Path | str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as listing:
        return list(listing)
    return []


def _records_by_entry(kind: str) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for record in _listing(folders.root() / folders.RECORDS / kind):
        found[record.name.rpartition(".")[0]].append(Path(record))
    return found


def _entries(kind: str) -> Iterator[Item]:
    records = _records_by_entry(kind)
    is_download = kind in ("requirements", "repositories", "toolchains")
    for entry in _listing(folders.root() / kind):
        if not entry.is_dir(follow_symlinks=False) or f"{kind}/{entry.name}" == folders.DOWNLOADS:
            continue
        with suppress(FileNotFoundError):
            used, is_held = entry.stat().st_mtime, folders.is_held(Path(entry))
            if kind == "modules":
                # An earlier release's copy of some of the store. This one never reads it.
                used = 0
            yield Item(
                kind, entry.name, "entry", [entry.path], used, is_download, is_held, records[entry.name]
            )


def _compiled_files() -> Iterator[Item]:
    """Each with the notes that lead to it."""
    groups = defaultdict(list)
    for file in _listing(folders.root() / folders.OBJECTS):
        if _OBJECT_NAME.fullmatch(file.name):
            with suppress(FileNotFoundError):
                status = file.stat(follow_symlinks=False)
                # Only a kill leaves a draft for long.
                if file.name.startswith("draft") and time.time() - status.st_ctime < _DRAFT_SECONDS:
                    continue
                name = os.readlink(file).partition(" ")[0] if file.is_symlink() else file.name
                groups[name].append((status.st_mtime, file.path))
    for name, group in groups.items():
        yield Item(folders.OBJECTS, name, "compiled", [path for _, path in group], max(group)[0])


def _go_outputs(build_cache: Path) -> Iterator[Item]:
    """Each after the actions that lead to it."""
    build_caches.age(build_cache)
    groups = defaultdict(list)
    for action in build_caches.entries(build_cache, build_caches.ACTION):
        with suppress(FileNotFoundError):
            used = action.stat().st_mtime + build_caches.HOUR
            groups[build_caches.output_of(action.path) or action.name].append((used, action.path))
    for output in build_caches.entries(build_cache, build_caches.OUTPUT):
        with suppress(FileNotFoundError):
            groups[output.name].append((output.stat().st_mtime, output.path))
    for name, group in groups.items():
        paths = [path for _, path in group]
        yield Item("gocache", f"{build_cache.name}/{name}", "go output", paths, max(group)[0])


def _files_below(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                yield f"{parent}/{name}", os.lstat(f"{parent}/{name}")


def shared_downloads() -> list[str]:
    """The store's files that some entry has too. Each should go with the last such entry."""
    store = folders.root() / folders.DOWNLOADS / "cache"
    return [path for path, status in _files_below(store) if status.st_nlink > 1]


def _rest_of_store() -> Iterator[Item]:
    store = folders.root() / folders.DOWNLOADS
    for path, status in _files_below(store / "cache"):
        if status.st_nlink == 1:
            # Lending a file links it, which sets this time.
            yield Item("modules", path.removeprefix(f"{store}/"), "download", [path], status.st_ctime, True)
    # Earlier releases unpacked modules here too.
    is_held = folders.is_held(store)
    for folder in _listing(store):
        if folder.name != "cache" and folder.is_dir(follow_symlinks=False):
            yield Item("modules", f"downloads/{folder.name}", "entry", [folder.path], 0, is_held=is_held)


def _inode(path: str) -> int | None:
    with suppress(FileNotFoundError):
        return os.lstat(path).st_ino
    return None


def _follow(item: Item, used: float, *, is_held: bool) -> None:
    item.used = max(item.used, used)
    item.is_held = item.is_held or is_held


def held_by_use() -> set[str]:
    """The places that the entries which are held now have listed."""
    found: set[str] = set()
    for kind in "tasks", "requirements":
        for name, records in _records_by_entry(kind).items():
            if folders.is_held(folders.root() / kind / name):
                found = found.union(*(places for _, places in uses.lists(records)))
    return found


def all_items() -> list[Item]:
    entries = [item for kind in KINDS if kind != folders.OBJECTS for item in _entries(kind)]
    compiled = list(_compiled_files())
    by_place = {item.place: item for item in (*entries, *compiled)}
    for user in entries:
        for used, places in uses.lists(user.records):
            for place in places & by_place.keys():
                _follow(by_place[place], used, is_held=user.is_held)
    # Go's library and the dependencies are one file under two names, and riido reads them by its own.
    by_inode = {_inode(f"{folders.root()}/{item.place}"): item for item in compiled}
    by_inode.pop(None, None)
    outputs = [item for build_cache in build_caches.all_caches() for item in _go_outputs(build_cache)]
    for output in outputs:
        if twin := by_inode.get(_inode(output.paths[-1])):
            _follow(output, twin.used, is_held=twin.is_held)
    return [*entries, *compiled, *outputs, *_rest_of_store()]
