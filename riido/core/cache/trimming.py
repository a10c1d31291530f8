"""Keep the cache under its size cap."""

import math
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from riido.core import files
from riido.core.cache import build_caches, folders, growth, items, usage, uses
from riido.core.cache.items import Item
from riido.core.cache.usage import Rank, Usage
from riido.core.errors import Refusal
from riido.core.limits import GIB

# Shares of the cap. A trim is due early, since work under way needs room too.
_DUE = 0.9
_ENOUGH = 0.85
# What is spare goes until this is left, so that the next trim is a long way off.
_ROOMY = 0.75
# Less growth than this is not worth another look.
_STEP = 0.02
_POOLED_NAME = re.compile(r"[0-9a-f]+-\d+-\d+")


def cap() -> int:
    setting = os.environ.get("RIIDO_CACHE_GIB", "10")
    with suppress(ValueError):
        if 0 <= float(setting) * GIB < math.inf:
            return int(float(setting) * GIB)
    raise Refusal("invalid_setting", f"RIIDO_CACHE_GIB={setting} is not a number of 0 or more")


class _Remover:
    """Moves idle things to a folder, which is deleted later. It needs the lock `uses.REMOVING`."""

    def __init__(self, folder: Path, started: float) -> None:
        self._folder = folder
        self._started = started - growth.CLOCK_SLACK
        self._in_use = items.held_by_use()
        self._spared_since = {path.name: self._spared_in(path) for path in build_caches.all_caches()}

    def _spared_in(self, build_cache: Path) -> float:
        if since := build_caches.leased_since(build_cache):
            return since
        # Whoever holds it without a lease may be using any of it.
        return -math.inf if folders.is_held(build_cache) else math.inf

    def _move(self, path: str | Path) -> None:
        with suppress(FileNotFoundError):
            os.rename(path, self._folder / os.urandom(8).hex())

    def _remove_entry(self, path: Path) -> bool:
        with folders.if_idle(path) as is_idle:
            if is_idle:
                folders.forget(path)
                self._move(path)
            return is_idle

    def _is_output_in_use(self, item: Item) -> bool:
        since = self._spared_since.get(item.name.partition("/")[0], -math.inf)
        if item.used >= since:
            return True
        # All actions were aged for the measurement, so one with a later time has been read since.
        for path in item.paths:
            with suppress(FileNotFoundError):
                if path.endswith(build_caches.ACTION) and os.lstat(path).st_mtime >= self._started:
                    return True
        return False

    def remove(self, item: Item) -> bool:
        if item.place in self._in_use or (item.form == "go output" and self._is_output_in_use(item)):
            return False
        if item.form == "entry":
            return self._remove_entry(Path(item.paths[0]))
        if item.form == "download":
            _remove_downloads(item.paths)
        else:
            for path in item.paths:
                self._move(path)
        return True


def _remove_downloads(paths: Iterable[str]) -> None:
    """Those that no entry has, with the folders that this leaves empty."""
    store = folders.root() / folders.DOWNLOADS
    with folders.exclusive("downloads"):
        for path in paths:
            with suppress(OSError):
                if os.lstat(path).st_nlink == 1:
                    os.unlink(path)
                    for folder in files.folders_of(path.removeprefix(f"{store}/")):
                        os.rmdir(store / folder)


def _sweep_pool() -> None:
    with suppress(FileNotFoundError), os.scandir(folders.root() / folders.POOL) as listing:
        for file in listing:
            with suppress(FileNotFoundError):
                if _POOLED_NAME.fullmatch(file.name) and file.stat().st_nlink == 1:
                    os.unlink(file)


def _sweep_scratch() -> None:
    """Drop the scratch folders that nobody holds. A very new one may be about to be held."""
    with folders.scratch() as dropped:
        for leftover in dropped.parent.glob("?" * 16):
            with suppress(FileNotFoundError, NotADirectoryError):
                if time.time() - leftover.stat().st_mtime > 1:
                    with folders.if_idle(leftover) as is_idle:
                        if is_idle:
                            leftover.rename(dropped / leftover.name)


@lru_cache(1)
def _sweep_scratch_once(_root: Path, _minute: int) -> None:
    """What a kill left is not in the running total, so it cannot wait for a trim."""
    _sweep_scratch()


def _drop(candidates: Iterable[tuple[Item, float]], size: int, started: float) -> list[Item]:
    """Each item goes only if more than the number of bytes beside it are left."""
    dropped = []
    shared = items.shared_downloads()
    with folders.scratch() as folder, folders.exclusive(uses.REMOVING):
        remover = _Remover(folder, started)
        for item, most in candidates:
            if size > most and remover.remove(item):
                size -= item.bytes
                dropped.append(item)
    if any(item.is_download for item in dropped):
        _remove_downloads(shared)
    _sweep_pool()
    return dropped


def _candidates(found: Usage, most: float, most_beside_spare: float) -> list[tuple[Item, float]]:
    return [
        (item, most_beside_spare if rank == Rank.SPARE else most)
        for rank, item in found.ranked
        if rank < Rank.HELD
    ]


def trim(most: int, *, downloads: bool = False) -> list[Item]:
    """Drop idle items until `most` bytes remain, and return them. Without `downloads`, those do not count."""
    with folders.exclusive("trimming"):
        _sweep_scratch()
        before, started = growth.read(), time.time()
        found = usage.measure()
        candidates = _candidates(found, most, most)
        size = found.bytes
        if not downloads:
            candidates = [(item, most) for item, _ in candidates if not item.is_download]
            size = sum(item.bytes for _, item in found.ranked if not item.is_download)
        dropped = _drop(candidates, size, started)
        growth.note_measurement(found.bytes - sum(item.bytes for item in dropped), cap(), before)
        return dropped


def _keep_under(most: int) -> None:
    _sweep_scratch()
    before, started = growth.read(), time.time()
    # A cache that has never been measured may be far below its cap.
    if before is None and (size := usage.size()) <= _ENOUGH * most:
        growth.note_measurement(size, most, before)
        return
    found = usage.measure()
    size = found.bytes
    if size > _ENOUGH * most:
        # Every task would need these again at once.
        lesser = found._replace(ranked=[pair for pair in found.ranked if pair[0] < Rank.FOUNDATION])
        dropped = _drop(_candidates(lesser, _ENOUGH * most, _ROOMY * most), size, started)
        size -= sum(item.bytes for item in dropped)
    growth.note_measurement(size, most, before)


def _is_due(total: growth.Total | None, most: int) -> bool:
    if total is None:
        return True
    is_near_cap = total.measured + total.added > _DUE * most
    return is_near_cap and (total.added > _STEP * most or most < total.cap)


def trim_when_due() -> None:
    """Call this after adding to the cache, once all that the work needs is held."""
    _sweep_scratch_once(folders.root(), int(time.monotonic() // 60))
    most, total = cap(), growth.read()
    if _is_due(total, most):
        # Others work on during a trim, until the cache is full.
        is_full = total is not None and total.measured + total.added > most
        with suppress(BlockingIOError), folders.exclusive("trimming", waits=is_full):
            if _is_due(growth.read(), most):
                _keep_under(most)
    elif total and total.added - total.added_when_aged > _STEP * most:
        growth.note_aging()
        for build_cache in build_caches.all_caches():
            build_caches.age(build_cache)
