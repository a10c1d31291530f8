"""Open one of Go's build caches, and make the go command forget what is damaged there.

The go command passes over an action (`-a`) that it cannot parse, and an output (`-d`) that is missing
or has the wrong size. It would use an output that kept its size and lost its content.
"""

import os
import time
from contextlib import suppress
from functools import cache as remembered
from functools import partial
from pathlib import Path

from riido.core import cache, files
from riido.core.cache.inventory import Rationed, boot_id
from riido.core.digests import sha256_file

# File times come from a coarser clock than Python's.
_CLOCK_SLACK_NS = 50_000_000


def _listing(folder: Path, suffix: str) -> list[os.DirEntry[str]]:
    found = []
    for number in range(256):
        with suppress(FileNotFoundError), os.scandir(f"{folder}/{number:02x}") as entries:
            found += [entry for entry in entries if entry.name.endswith(suffix)]
    return found


def _is_sound(output: os.DirEntry[str], checked: int) -> bool:
    """An output is named by its SHA-256. An executable is the one file in a folder of that name."""
    with suppress(FileNotFoundError):
        if output.is_dir():
            changed = [path for path in Path(output).iterdir() if path.stat().st_ctime_ns >= checked]
        elif output.stat().st_ctime_ns >= checked:
            changed = [Path(output)]
        else:
            return True
        return all(sha256_file(path) == "sha256:" + output.name.removesuffix("-d") for path in changed)
    return True


def _last_checked(record: Path) -> int:
    with suppress(FileNotFoundError, ValueError):
        moment, boot = record.read_text().split(" ")
        if boot == boot_id():
            return int(moment)
    return 0


def _forget_damaged(folder: Path) -> bool:
    """Only actions are removed: an output that looks damaged may be one that is being written."""
    record, started = cache.record_of(folder, "checked"), time.time_ns() - _CLOCK_SLACK_NS
    checked = _last_checked(record)
    damaged = {
        output.name[:64].encode() for output in _listing(folder, "-d") if not _is_sound(output, checked)
    }
    if damaged:
        for action in _listing(folder, "-a"):
            with suppress(FileNotFoundError):
                if not damaged.isdisjoint(Path(action).read_bytes().split()):
                    os.unlink(action)
    files.write_atomic(record, f"{started} {boot_id()}".encode(), replace=True, durable=False)
    return True


@remembered
def _sweeper(folder: Path) -> Rationed:
    return Rationed(partial(_forget_damaged, folder))


def open_gocache(name: str) -> cache.Entry:
    held = cache.entry("gocache", name)
    _sweeper(held.path)()
    return held
