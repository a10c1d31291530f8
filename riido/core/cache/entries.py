"""Open a cache entry, and make it first if it is missing or damaged."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from riido.core import files
from riido.core.cache import growth, inventory
from riido.core.cache.folders import Entry, exclusive, hold, record_of, root, scratch
from riido.core.errors import Unavailable

_log = logging.getLogger(__name__)
_ATTEMPTS = 3


def _move_over(draft: Path, path: Path) -> None:
    """Give a folder each of the draft's files, by one rename each."""
    for name in map(os.fsdecode, inventory.names_in(os.fsencode(draft))):
        source, target = draft / name, path / name
        if source.is_dir() and not source.is_symlink():
            if not target.is_dir():
                target.unlink(missing_ok=True)
            files.make_folder(target)
        else:
            if target.is_dir() and not target.is_symlink():
                files.remove_tree(target)
            source.rename(target)


def _make(
    path: Path, fill: Callable[[Path], object] | None, unchecked: str | None, *, is_recorded: bool
) -> None:
    with scratch() as folder:
        draft = files.make_folder(folder / "entry")
        if fill:
            fill(draft)
        if is_recorded:
            inventory.take(draft, record_of(path), unchecked)
        growth.add_folder(draft)
        if damaged := hold(path):
            _move_over(draft, damaged.path)
        else:
            files.make_folder(path.parent)
            draft.rename(path)


def _open(path: Path, is_sound: Callable[[Path], bool] | None) -> Entry | None:
    if (held := hold(path)) is None:
        return None
    if is_sound:
        held.check = inventory.Rationed(partial(is_sound, path))
        return held if is_sound(path) else None
    if found := inventory.check(path, record_of(path)):
        held.check = inventory.Rationed(partial(inventory.is_untouched, path, found))
        return held
    return None


def entry(
    kind: str,
    name: str,
    fill: Callable[[Path], object] | None = None,
    *,
    is_sound: Callable[[Path], bool] | None = None,
    unchecked: str | None = None,
) -> Entry:
    """Hold an entry, first calling `fill` on an empty folder if it is missing or damaged.

    An entry with no inventory counts as damaged, unless `is_sound` judges it in the inventory's place.
    The inventory leaves out names that end in `unchecked`, so whoever reads such a file must check it.
    """
    path = root() / kind / name
    if fill is None:
        is_sound = Path.is_dir
    if held := _open(path, is_sound):
        _log.debug("cache hit: %s/%s", kind, name)
        with suppress(OSError):
            os.utime(path)
        return held
    _log.debug("cache miss: %s/%s", kind, name)
    # Lock files are never deleted, so names share a bounded set of them.
    with exclusive(f"{kind}-{name[:2]}"):
        held = _open(path, is_sound)
        # A trim may take a new entry before it is held.
        for _ in range(_ATTEMPTS):
            if held is None:
                _make(path, fill, unchecked, is_recorded=is_sound is None)
                held = _open(path, is_sound)
    if held is None:
        message = f"{path} is damaged, and making it again did not repair it"
        raise Unavailable("cache_damaged", message, "Delete that folder, and check the disk.")
    return held
