"""Keep the cache under its size cap, by dropping what was used longest ago."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import forks
from riido.core.cache import folders
from riido.core.errors import Refusal
from riido.core.limits import GIB

# Only these are trimmed, so a RIIDO_CACHE that points at other data loses none of it.
BUILT = ("tasks", "gocache", "programs")
# Downloads go only on request: offline, they cannot be made again.
DOWNLOADED = ("toolchains", "modules", "repositories")
_SECONDS_BETWEEN_TRIMS = 60


class EntryUsage(NamedTuple):
    kind: str
    name: str
    bytes: int
    used: float


class KindUsage(NamedTuple):
    entries: int
    bytes: int


def cap() -> int:
    setting = os.environ.get("RIIDO_CACHE_GIB", "10")
    try:
        return int(float(setting) * GIB)
    except (ValueError, OverflowError) as error:
        raise Refusal("invalid_setting", f"RIIDO_CACHE_GIB={setting} is not a number") from error


def _disk_bytes(folder: Path, seen: set[int]) -> int:
    """Leave out the inodes in `seen`, and add the others to it."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.lstat(f"{parent}/{name}")
                if status.st_ino not in seen:
                    seen.add(status.st_ino)
                    size += status.st_blocks * 512
    return size


def usage(kinds: tuple[str, ...] = DOWNLOADED + BUILT) -> list[EntryUsage]:
    """Measure each entry, newest first. A file with several links counts once."""
    found = []
    seen: set[int] = set()
    for kind in kinds:
        for path in (folders.root() / kind).glob("*"):
            size = _disk_bytes(path, seen)
            with suppress(FileNotFoundError):
                found.append(EntryUsage(kind, path.name, size, path.stat().st_mtime))
    return sorted(found, key=lambda item: item.used, reverse=True)


def totals_by_kind() -> dict[str, KindUsage]:
    sizes: dict[str, list[int]] = {kind: [] for kind in BUILT + DOWNLOADED}
    for entry in usage():
        sizes[entry.kind].append(entry.bytes)
    return {kind: KindUsage(len(found), sum(found)) for kind, found in sizes.items()}


def _drop(path: Path) -> bool:
    with folders.scratch() as folder, forks.postponed:
        if held := folders.hold(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            folders.forget(path)
            path.rename(folder / "dropped")
            # The lock must go before a fork may come.
            del held
            return True
    return False


def _sweep_scratch() -> None:
    """Drop the scratch folders that nobody holds. A very new one may be about to be held."""
    for leftover in (folders.root() / folders.SCRATCH).glob("?" * 16):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > 1:
                _drop(leftover)


def trim(most: int, *, downloads: bool = False) -> list[EntryUsage]:
    """Drop idle entries until `most` bytes remain, and return them."""
    _sweep_scratch()
    entries = usage(DOWNLOADED + BUILT if downloads else BUILT)
    total = sum(item.bytes for item in entries)
    dropped = []
    for item in reversed(entries):
        if total > most and _drop(folders.root() / item.kind / item.name):
            total -= item.bytes
            dropped.append(item)
    return dropped


def trim_when_due() -> None:
    stamp = folders.lock_path("trimmed")
    if not stamp.exists() or time.time() - stamp.stat().st_mtime > _SECONDS_BETWEEN_TRIMS:
        stamp.touch()
        trim(cap())
