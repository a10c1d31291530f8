"""Go's build caches, as far as a trim must know them: which files belong together, and when each was used.

An action (`-a`) names an output (`-d`). The go command sets an action's time when it reads it, but only
if that time is an hour old (markUsed, in cmd/go/internal/cache). So riido ages each younger action to
just that. An hour after its time is then the latest that an action can have been used.
"""

import os
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from riido.core import files
from riido.core.cache import folders, growth
from riido.core.cache.growth import CLOCK_SLACK

ACTION, OUTPUT = "-a", "-d"
PARTS = [f"{number:02x}" for number in range(256)]
HOUR = 3600


class Lease:
    """While this lives, a trim spares each file of a build cache that was used since it was made."""

    def __init__(self, build_cache: Path) -> None:
        held = None
        while held is None:
            path = folders.root() / folders.LEASES / f"{build_cache.name}.{os.urandom(8).hex()}"
            with suppress(FileNotFoundError):
                held = folders.hold(files.make_folder(path))
        weakref.finalize(self, _end_lease, held, os.getpid())


def _end_lease(held: folders.Entry, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(FileNotFoundError):
            held.path.rmdir()


def leased_since(build_cache: Path) -> float | None:
    """When the oldest live lease was made. Those that a kill left are removed."""
    times = []
    for path in (folders.root() / folders.LEASES).glob(f"{build_cache.name}.*"):
        with suppress(FileNotFoundError), folders.if_idle(path) as is_idle:
            if is_idle:
                path.rmdir()
            else:
                times.append(path.stat().st_mtime - CLOCK_SLACK)
    return min(times, default=None)


def entries(folder: Path, suffix: str, parts: list[str] = PARTS) -> list[os.DirEntry[str]]:
    found = []
    for part in parts:
        with suppress(FileNotFoundError), os.scandir(f"{folder}/{part}") as listing:
            found += [entry for entry in listing if entry.name.endswith(suffix)]
    return found


def files_of(output: os.DirEntry[str]) -> list[os.DirEntry[str]]:
    """An executable is the one file in a folder that has the output's name."""
    return list(os.scandir(output)) if output.is_dir(follow_symlinks=False) else [output]


def output_of(action: str) -> str | None:
    """The name of the output that an action gives. None if the action is damaged."""
    with suppress(OSError, ValueError), open(action, "rb", buffering=0) as file:
        _version, _action, output, _size, _time = file.read().decode().split()
        return f"{output}{OUTPUT}"
    return None


def all_caches() -> Iterator[Path]:
    """One that has an inventory is never written to, and is trimmed whole."""
    for path in (folders.root() / "gocache").glob("*"):
        if not folders.record_of(path).exists():
            yield path


def age(folder: Path) -> None:
    for action in entries(folder, ACTION):
        with suppress(FileNotFoundError, PermissionError):
            aged = time.time() - HOUR
            if action.stat().st_mtime > aged:
                os.utime(action, (aged, aged))


def report_growth(folder: Path, since: float) -> None:
    """Only the folders that have new names are read."""
    since -= CLOCK_SLACK
    changed = []
    for part in PARTS:
        with suppress(FileNotFoundError):
            if os.stat(f"{folder}/{part}").st_mtime >= since:
                changed.append(part)
    size = 0
    for entry in entries(folder, "", changed):
        with suppress(FileNotFoundError):
            statuses = [file.stat() for file in files_of(entry)]
            size += sum(status.st_blocks * 512 for status in statuses if status.st_mtime >= since)
    if size:
        growth.add(size)
