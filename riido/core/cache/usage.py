"""Measure the cache, and put its items in the order in which a trim takes them."""

import os
import stat
import time
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from riido.core.cache import build_caches, folders, growth, items
from riido.core.cache.items import Item

# What this many of the latest tasks used is likely to be what the next one needs.
_RECENT_TASKS = 3
_STALE_SECONDS = 30 * 24 * 3600
_OTHER_FOLDERS = (folders.POOL, folders.RECORDS, folders.LEASES, folders.SCRATCH, "locks", "stamps", "empty")


class Rank(IntEnum):
    """A trim takes the lowest first, and within a rank what was used longest ago."""

    # Built things, and downloads that no task has used for a month.
    SPARE = 0
    # Offline, these cannot be had again.
    DOWNLOAD = 1
    RECENT = 2
    # A toolchain, and the folders of a build cache.
    FOUNDATION = 3
    HELD = 4


class Usage(NamedTuple):
    # In the order of a trim.
    ranked: list[tuple[Rank, Item]]
    # All that belongs to no item: work under way, and the cache's own folders and notes.
    other_bytes: int

    @property
    def bytes(self) -> int:
        return self.other_bytes + sum(item.bytes for _, item in self.ranked)


class KindUsage(NamedTuple):
    entries: int
    bytes: int


class _Meter:
    """Counts a file that has several names under the first that it meets."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def own_bytes(self, path: str) -> int:
        """Without what a folder holds."""
        with suppress(OSError):
            status = os.lstat(path)
            if status.st_ino not in self._seen:
                self._seen.add(status.st_ino)
                return status.st_blocks * 512
        return 0

    def bytes(self, path: str) -> int:
        size = self.own_bytes(path)
        pending = []
        with suppress(OSError):
            if stat.S_ISDIR(os.lstat(path).st_mode):
                pending.append(path)
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as listing:
                for entry in listing:
                    # The listing has the inode, so most links cost no call.
                    if entry.inode() not in self._seen:
                        size += self.own_bytes(entry.path)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        return size


def _start_of_recent(found: list[Item]) -> float:
    times = sorted(item.used for item in found if item.kind == "tasks")
    return min(times[-_RECENT_TASKS:], default=time.time()) - growth.CLOCK_SLACK


def _rank(item: Item, recent: float, is_build_cache: bool) -> Rank:
    if item.is_held:
        return Rank.HELD
    if item.form == "entry" and time.time() - item.used > _STALE_SECONDS and not is_build_cache:
        return Rank.SPARE
    if is_build_cache or item.kind == "toolchains":
        return Rank.FOUNDATION
    if item.used >= recent:
        return Rank.RECENT
    return Rank.DOWNLOAD if item.is_download else Rank.SPARE


def size() -> int:
    """The same sum as `measure` gives, sooner."""
    meter = _Meter()
    return sum(meter.bytes(f"{folders.root()}/{name}") for name in (*items.KINDS, *_OTHER_FOLDERS))


def measure() -> Usage:
    found = items.all_items()
    recent = _start_of_recent(found)
    by_file = {str(path) for path in build_caches.all_caches()}
    ranked = [(_rank(item, recent, item.paths[0] in by_file), item) for item in found]
    ranked.sort(key=lambda pair: (pair[0], pair[1].used, pair[1].is_download))
    # A file's space comes free with its last name, so it counts for the item that would go last.
    # A build cache's outputs are items of their own, so it is measured after them.
    last_first = sorted((item for _, item in reversed(ranked)), key=lambda item: item.paths[0] in by_file)
    meter = _Meter()
    for item in last_first:
        item.bytes = sum(meter.bytes(str(path)) for path in (*item.paths, *item.records))
    root = folders.root()
    other = sum(meter.bytes(f"{root}/{name}") for name in (*_OTHER_FOLDERS, folders.DOWNLOADS))
    other += sum(meter.own_bytes(f"{root}/{kind}") for kind in ("", *items.KINDS))
    return Usage(ranked, other)


def totals_by_kind() -> dict[str, KindUsage]:
    """A file that several kinds share counts for one of them, so the sum is what the disk holds."""
    usage = measure()
    counts = dict.fromkeys(items.KINDS, 0)
    sizes = dict.fromkeys(items.KINDS, 0)
    for _, item in usage.ranked:
        sizes[item.kind] += item.bytes
        if item.form in ("entry", "compiled"):
            counts[item.kind] += 1
    totals = {kind: KindUsage(counts[kind], sizes[kind]) for kind in items.KINDS}
    return totals | {"other": KindUsage(0, usage.other_bytes)}
