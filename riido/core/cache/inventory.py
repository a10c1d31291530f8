"""What a folder held when it was made, so that damage to it can be found.

A write shows in a file's status. A power cut can lose content and leave the status as it was, so
every file is hashed again after the machine starts. Files that were added later are not covered.
"""

import marshal
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from riido.core import files
from riido.core.digests import key

_CHECKSUM_BYTES = 64
_MARSHAL_VERSION = 4

# A file's size, modification time and change time. A new hard link moves the change time too, so that
# asks for a new hash and proves nothing. A folder has no status, since files may be added to it.
FileStatus = tuple[int, int, int] | None


class Inventory(NamedTuple):
    """Three lists in step. Plain lists load fast, and a module cache has tens of thousands of files."""

    boot: str
    names: list[bytes]
    statuses: list[FileStatus]
    digests: list[bytes]


@cache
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


def _status(path: bytes) -> FileStatus:
    found = os.lstat(path)
    if stat.S_ISDIR(found.st_mode):
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def stamp(path: str) -> str:
    """For one file whose digest is recorded elsewhere: while this stays the same, so does the content.

    The change time is left out, so that the file can be linked and have its mode changed.
    """
    found = os.lstat(path)
    return f"{found.st_size} {found.st_mtime_ns} {boot_id()}"


def _digest(path: bytes) -> bytes:
    mode = os.lstat(path).st_mode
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


def _measure(folder: Path, names: list[bytes], earlier: Inventory | None) -> Inventory:
    """A file that stands as it did earlier in this boot keeps its digest, and is not read."""
    root = os.fsencode(folder) + b"/"
    statuses = [_status(root + name) for name in names]
    known = {}
    if earlier and earlier.boot == boot_id():
        if names == earlier.names and statuses == earlier.statuses:
            return earlier
        for name, status, digest in zip(earlier.names, earlier.statuses, earlier.digests, strict=True):
            known[name, status] = digest
    digests = []
    for name, status in zip(names, statuses, strict=True):
        digests.append(known.get((name, status)) or _digest(root + name))
    return Inventory(boot_id(), names, statuses, digests)


def _read(record: Path) -> Inventory | None:
    try:
        data = record.read_bytes()
    except FileNotFoundError:
        return None
    checksum, body = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    # marshal must never see damaged bytes.
    if checksum != key(body).encode():
        return None
    return Inventory(*marshal.loads(body))


def _write(record: Path, inventory: Inventory) -> None:
    body = marshal.dumps(tuple(inventory), _MARSHAL_VERSION)
    files.write_atomic(record, [key(body).encode(), body], replace=True, durable=False)


def is_recorded(record: Path) -> bool:
    return _read(record) is not None


def take(folder: Path, record: Path, left_out: str | None = None) -> Inventory:
    """Record all that a folder holds, in a file outside it. Names that end in `left_out` are not."""
    names = list(names_in(os.fsencode(folder)))
    if left_out:
        names = [name for name in names if not name.endswith(left_out.encode())]
    inventory = _measure(folder, names, _read(record))
    _write(record, inventory)
    return inventory


def check(folder: Path, record: Path) -> Inventory | None:
    """Return how the folder stands now. None means that it or its record is damaged."""
    recorded = _read(record)
    if recorded is None:
        return None
    try:
        found = _measure(folder, recorded.names, recorded)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    if found is recorded:
        return found
    if found.digests != recorded.digests:
        return None
    # This only saves the next caller some hashing.
    with suppress(OSError):
        _write(record, found)
    return found


def is_untouched(folder: Path, inventory: Inventory) -> bool:
    """Whether nothing was written, replaced or removed since the inventory. No file is read."""
    root = os.fsencode(folder) + b"/"
    for name, status in zip(inventory.names, inventory.statuses, strict=True):
        try:
            found = os.lstat(root + name)
        except (FileNotFoundError, NotADirectoryError):
            return False
        if status is None:
            continue
        size, modified, _ = status
        if found.st_size != size or found.st_mtime_ns != modified:
            return False
    return True


def all_pass(checks: Iterable[Callable[[], bool]]) -> bool:
    return all(check() for check in checks)


class Rationed:
    """A check that stands for a while if it was slow: `rest` times as long as it took."""

    def __init__(self, check: Callable[[], bool], *, cheap_seconds: float = 0.02, rest: int = 50) -> None:
        self._check = check
        self._cheap_seconds = cheap_seconds
        self._rest = rest
        self._stands_until = 0.0

    def __call__(self) -> bool:
        if time.monotonic() < self._stands_until:
            return True
        started = time.thread_time()
        passed = self._check()
        seconds = time.thread_time() - started
        if passed and seconds > self._cheap_seconds:
            self._stands_until = time.monotonic() + seconds * self._rest
        return passed
