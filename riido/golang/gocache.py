"""Go's build caches: open one, repair it, or lend it to code that must not change it.

The go command passes over an action (`-a`) that it cannot parse, and an output (`-d`) that is missing
or has the wrong size. It would use an output that kept its size and lost its content, so riido checks
each output against the SHA-256 that names it.
"""

import os
import time
from contextlib import suppress
from functools import cache as remembered
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.cache.inventory import Rationed, boot_id
from riido.core.digests import sha256_file
from riido.core.errors import Unavailable
from riido.golang.toolchain.releases import Toolchain

_ACTION, _OUTPUT = "-a", "-d"
_PARTS = [f"{number:02x}" for number in range(256)]
# File times come from a coarser clock than Python's.
_CLOCK_SLACK_NS = 50_000_000


class BuildCache(NamedTuple):
    """Only the go command may have it mounted: never a job that runs what was built."""

    path: Path
    # Keeps the folder from being trimmed. A throwaway cache has none.
    held: cache.Entry | None = None


def _entries(folder: Path, suffix: str) -> list[os.DirEntry[str]]:
    found = []
    for part in _PARTS:
        with suppress(FileNotFoundError), os.scandir(f"{folder}/{part}") as entries:
            found += [entry for entry in entries if entry.name.endswith(suffix)]
    return found


def _has_digest_of(file: Path, output_name: str) -> bool:
    return sha256_file(file) == f"sha256:{output_name.removesuffix(_OUTPUT)}"


def _is_damaged(output: os.DirEntry[str], last_checked: int) -> bool:
    with suppress(FileNotFoundError):
        # An executable is the one file in a folder that has the output's name.
        held = list(os.scandir(output)) if output.is_dir() else [output]
        for file in held:
            if file.stat().st_ctime_ns >= last_checked and not _has_digest_of(Path(file), output.name):
                return True
    return False


def _last_checked(record: Path) -> int:
    with suppress(FileNotFoundError, ValueError):
        moment, boot = record.read_text().split(" ")
        if boot == boot_id():
            return int(moment)
    return 0


def _forget_damaged(folder: Path) -> bool:
    """Only actions are removed: an output that looks damaged may be one that is being written."""
    record = cache.record_of(folder, "checked")
    started = time.time_ns() - _CLOCK_SLACK_NS
    last_checked = _last_checked(record)
    damaged = set()
    for output in _entries(folder, _OUTPUT):
        if _is_damaged(output, last_checked):
            damaged.add(output.name.removesuffix(_OUTPUT).encode())
    if damaged:
        for action in _entries(folder, _ACTION):
            with suppress(FileNotFoundError):
                if not damaged.isdisjoint(Path(action).read_bytes().split()):
                    os.unlink(action)
    files.write_atomic(record, f"{started} {boot_id()}".encode(), replace=True, durable=False)
    return True


@remembered
def _sweeper(folder: Path) -> Rationed:
    return Rationed(partial(_forget_damaged, folder))


def named(name: str) -> BuildCache:
    """Open a cache, and make the go command forget what is damaged there."""
    held = cache.entry("gocache", name)
    sweep = _sweeper(held.path)
    sweep()
    return BuildCache(held.path, held)


def shared(toolchain: Toolchain) -> BuildCache:
    """The cache of verdicts, audits and builds."""
    return named(toolchain.identity.removeprefix("blake3:"))


def require_sound(output: Path) -> None:
    """Check an output that riido is about to keep, since damage would then pass for the truth."""
    if not _has_digest_of(output, output.name):
        output.unlink()
        raise Unavailable("cache_damaged", f"{output} was damaged, and has been removed", "Try again.")


def lend(lender: Path, seen_at: str, folder: Path) -> None:
    """Make `folder` a new cache that starts with all of the lender's, and can be written to.

    Its outputs are links, so the sandbox must show the lender at `seen_at`, read-only. Its actions are
    copies, because the go command writes an action again in place, and some commands stop if they cannot.
    """
    for part in _PARTS:
        files.make_folder(folder / part).chmod(0o777)
    for output in _entries(lender, _OUTPUT):
        name = f"{output.name[:2]}/{output.name}"
        os.symlink(f"{seen_at}/{name}", f"{folder}/{name}")
    for action in _entries(lender, _ACTION):
        # The lender's own go command may be trimming it, or have run as another user.
        with suppress(FileNotFoundError, PermissionError), open(action, "rb", buffering=0) as file:
            files.write_new(f"{folder}/{action.name[:2]}/{action.name}", file.read(), 0o666)
    # Tests must run, whatever their last result was.
    files.write_new(folder / "testexpire.txt", f"{time.time_ns()}\n".encode(), 0o666)
    # Go cannot mark a linked output as used, and would drop it in its daily trim.
    files.write_new(folder / "trim.txt", str(int(time.time())).encode(), 0o666)
