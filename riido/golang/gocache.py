"""Go's build caches: open one, repair it, or lend it to code that must not change it.

The go command passes over an action (`-a`) that it cannot parse, and an output (`-d`) that is missing
or has the wrong size. It would use an output that kept its size and lost its content, so riido checks
each output against the SHA-256 that names it.
"""

import os
import re
import time
from contextlib import suppress
from functools import cache as remembered
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.cache import growth
from riido.core.cache.build_caches import ACTION, OUTPUT, PARTS, Lease, entries, files_of
from riido.core.cache.inventory import Rationed, boot_id
from riido.core.cache.pool import TreeWriter
from riido.core.digests import sha256_file
from riido.core.errors import Unavailable
from riido.golang.toolchain.releases import Toolchain


class BuildCache(NamedTuple):
    """Only the go command may have it mounted: never a job that runs what was built."""

    path: Path
    # These keep the folder, and the files in use, from being trimmed. A throwaway cache has neither.
    held: cache.Entry | None = None
    lease: Lease | None = None


def _has_digest_of(file: Path, output_name: str) -> bool:
    return sha256_file(file) == f"sha256:{output_name.removesuffix(OUTPUT)}"


def _is_damaged(output: os.DirEntry[str], last_checked: int) -> bool:
    with suppress(FileNotFoundError):
        for file in files_of(output):
            if file.stat().st_ctime_ns >= last_checked and not _has_digest_of(Path(file), output.name):
                return True
    return False


def _last_checked(record: Path) -> int:
    with suppress(FileNotFoundError, ValueError):
        moment, boot = record.read_text().split(" ")
        if boot == boot_id():
            return int(moment)
    return 0


def forget_damaged(folder: Path) -> bool:
    """Returns whether the go command could have met damage.

    Only actions are removed: an output that looks damaged may be one that is being written.
    """
    record = cache.record_of(folder, "checked")
    started = time.time_ns() - int(growth.CLOCK_SLACK * 1e9)
    last_checked = _last_checked(record)
    damaged = set()
    for output in entries(folder, OUTPUT):
        if _is_damaged(output, last_checked):
            damaged.add(output.name.removesuffix(OUTPUT).encode())
    was_reachable = False
    if damaged:
        for action in entries(folder, ACTION):
            with suppress(FileNotFoundError):
                if not damaged.isdisjoint(Path(action).read_bytes().split()):
                    os.unlink(action)
                    was_reachable = True
    files.write_atomic(record, f"{started} {boot_id()}".encode(), replace=True, durable=False)
    return was_reachable


def _sweep(folder: Path) -> bool:
    forget_damaged(folder)
    return True


@remembered
def _sweeper(folder: Path) -> Rationed:
    return Rationed(partial(_sweep, folder))


def sweep(folder: Path) -> None:
    """Make the go command forget what is damaged there, unless that was done a moment ago."""
    _sweeper(folder)()


def named(name: str, *, sweeps: bool = True) -> BuildCache:
    """A sweep looks at every output. Without `sweeps`, one comes only after the machine has restarted."""
    held = cache.entry("gocache", name)
    if sweeps or not _last_checked(cache.record_of(held.path, "checked")):
        sweep(held.path)
    return BuildCache(held.path, held, Lease(held.path))


def for_lending(name: str) -> cache.Entry:
    """A cache that no go command writes to. `take_back` fills it, and a trim takes it whole."""
    held = cache.entry("warm", name)
    sweep(held.path)
    return held


def shared(toolchain: Toolchain, *, sweeps: bool = True) -> BuildCache:
    """The cache of verdicts, audits and builds."""
    return named(toolchain.identity.removeprefix("blake3:"), sweeps=sweeps)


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
    for part in PARTS:
        files.make_folder(folder / part).chmod(0o777)
    for output in entries(lender, OUTPUT):
        name = f"{output.name[:2]}/{output.name}"
        os.symlink(f"{seen_at}/{name}", f"{folder}/{name}")
    for action in entries(lender, ACTION):
        # The lender's own go command may be trimming it, or have run as another user.
        with suppress(FileNotFoundError, PermissionError), open(action, "rb", buffering=0) as file:
            files.write_new(f"{folder}/{action.name[:2]}/{action.name}", file.read(), 0o666)
    # Tests must run, whatever their last result was.
    files.write_new(folder / "testexpire.txt", f"{time.time_ns()}\n".encode(), 0o666)
    # Go cannot mark a linked output as used, and would drop it in its daily trim.
    files.write_new(folder / "trim.txt", str(int(time.time())).encode(), 0o666)


def _written(folder: Path, suffix: str) -> list[str]:
    """The names of the regular files that a borrower made. It was not trusted, so no link is followed."""
    parts = [part for part in PARTS if not (folder / part).is_symlink() and (folder / part).is_dir()]
    found = [file for entry in entries(folder, suffix, parts) for file in files_of(entry)]
    return [os.path.relpath(file, folder) for file in found if file.is_file(follow_symlinks=False)]


def take_back(folder: Path, lender: Path) -> None:
    """Add to the lender what was built in its loan. Equal files of all lenders are stored once."""
    # Outputs come first, so that no action is without its own.
    names = [*_written(folder, OUTPUT), *_written(folder, ACTION)]
    names = [name for name in names if files.is_inside(name) and not (lender / name).exists()]
    with cache.scratch() as draft:
        writer = TreeWriter(draft)
        for name in names:
            data = (folder / name).read_bytes()
            if name.endswith(ACTION):
                # An action ends in the time of its making, which only a test's result needs.
                data = re.sub(rb"\d{19}\n$", b"1" * 19 + b"\n", data)
            writer.write(name, data, 0o755 if os.access(folder / name, os.X_OK) else 0o644)
        growth.add_folder(draft)
        for name in names:
            files.make_folder((lender / name).parent)
            (draft / name).rename(lender / name)
