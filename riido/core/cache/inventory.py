"""What a folder held when it was made, so that damage to it can be found.

A write shows in a file's status. A power cut can lose content and leave the status as it was, so
every file is hashed again after the machine starts. Files that were added later are not covered.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache as remembered
from pathlib import Path
from typing import NamedTuple

import msgspec
from blake3 import blake3

from riido.core import files
from riido.core.digests import key

_CHEAP_SECONDS = 0.02
_REST_FOR_EACH_SECOND = 50


class Item(msgspec.Struct, array_like=True, gc=False):
    name: bytes
    digest: bytes
    size: int
    modified: int
    # A new hard link moves this too, so it asks for a new hash and proves nothing.
    changed: int


class Inventory(NamedTuple):
    boot: str
    items: list[Item]


@remembered
def boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return os.urandom(16).hex()


def names_in(folder: bytes) -> Iterator[bytes]:
    """Everything below a folder, by relative name, with parents first."""
    pending = [b""]
    while pending:
        parent = pending.pop()
        with os.scandir(folder + b"/" + parent) as listing:
            entries = list(listing)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(parent + entry.name + b"/")
            yield parent + entry.name


def _digest(path: bytes, mode: int) -> bytes:
    if stat.S_ISDIR(mode):
        return b""
    hasher = blake3(b"%o " % mode)
    if stat.S_ISLNK(mode):
        hasher.update(os.readlink(path))
    elif stat.S_ISREG(mode):
        with open(path, "rb", buffering=0) as file:
            while data := file.read(1 << 18):
                hasher.update(data)
    return hasher.digest()


def _measure(folder: bytes, name: bytes, known: Item | None) -> Item:
    path = folder + b"/" + name
    status = os.lstat(path)
    if stat.S_ISDIR(status.st_mode):
        return Item(name, b"", 0, 0, 0)
    seen = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if known and seen == (known.size, known.modified, known.changed):
        return known
    return Item(name, _digest(path, status.st_mode), *seen)


def _read(record: Path) -> Inventory | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        data = record.read_bytes()
        if data[:64] == key(data[64:]).encode():
            return msgspec.msgpack.decode(data[64:], type=Inventory)
    return None


def _write(record: Path, inventory: Inventory) -> None:
    data = msgspec.msgpack.encode(inventory)
    files.write_atomic(record, [key(data).encode(), data], replace=True, durable=False)


def is_recorded(record: Path) -> bool:
    return _read(record) is not None


def take(folder: Path, record: Path) -> Inventory:
    """Record all that a folder holds, in a file outside it."""
    root, earlier = os.fsencode(folder), _read(record)
    known = {item.name: item for item in earlier.items} if earlier and earlier.boot == boot_id() else {}
    inventory = Inventory(boot_id(), [_measure(root, name, known.get(name)) for name in names_in(root)])
    _write(record, inventory)
    return inventory


def check(folder: Path, record: Path) -> Inventory | None:
    """Return how the folder stands now. None means that it or its record is damaged."""
    if (recorded := _read(record)) is None:
        return None
    root, is_same_boot = os.fsencode(folder), recorded.boot == boot_id()
    found = Inventory(boot_id(), [])
    for item in recorded.items:
        try:
            found.items.append(_measure(root, item.name, item if is_same_boot else None))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None
        if found.items[-1].digest != item.digest:
            return None
    if found != recorded:
        # This only saves the next caller some hashing.
        with suppress(OSError):
            _write(record, found)
    return found


def is_untouched(folder: Path, inventory: Inventory) -> bool:
    """Whether nothing was written, replaced or removed since the inventory. No file is read."""
    root = os.fsencode(folder) + b"/"
    try:
        for item in inventory.items:
            status = os.lstat(root + item.name)
            if item.digest and (status.st_size != item.size or status.st_mtime_ns != item.modified):
                return False
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


class Rationed:
    """A check that stands for a while if it was slow, so that it takes at most a fiftieth of the time."""

    def __init__(self, check: Callable[[], bool]) -> None:
        self._check = check
        self._stands_until = 0.0

    def __call__(self) -> bool:
        if time.monotonic() < self._stands_until:
            return True
        started = time.thread_time()
        passed = self._check()
        seconds = time.thread_time() - started
        if passed and seconds > _CHEAP_SECONDS:
            self._stands_until = time.monotonic() + seconds * _REST_FOR_EACH_SECOND
        return passed
