"""riido's cache: folders that can be made again, each named by kind and key.

Whoever uses an entry holds a shared lock on it, which the kernel drops if the process dies.
An entry appears by one rename and leaves by one rename, so a kill never leaves half of one.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from riido.core import files
from riido.core.errors import Unavailable

SCRATCH = "scratch"


def root() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(os.environ.get("RIIDO_CACHE") or f"{home}/riido").absolute()
    try:
        # Private, since it holds contracts and references.
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(path, os.W_OK):
            raise PermissionError(0, "it is read-only")
    except OSError as error:
        remedy = "Set RIIDO_CACHE to a folder that you can write to."
        raise Unavailable("cache_unwritable", f"cannot write to {path}: {error.strerror}", remedy) from error
    return path


class Entry:
    """A cache folder that cannot be trimmed while this object lives."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        close(self._descriptor)


def hold(path: Path, lock: int = fcntl.LOCK_SH) -> Entry | None:
    """Lock a folder. None means that it is gone, or busy under a lock that does not wait."""
    with suppress(FileNotFoundError, BlockingIOError):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        entry = Entry(path, descriptor)
        fcntl.flock(descriptor, lock)
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return entry
    return None


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder on the cache's file system. A trim sweeps those that a kill leaves."""
    held = None
    while held is None:
        held = hold(files.make_folder(root() / SCRATCH / os.urandom(8).hex()))
    try:
        yield held.path
    finally:
        files.remove_tree(held.path)


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Let one thread or process at a time do the named work."""
    with open(files.make_folder(root() / "locks") / name, "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(kind: str, name: str, fill: Callable[[Path], object] | None = None) -> Entry:
    """Hold an entry, first calling `fill` on an empty folder if it does not exist."""
    path = root() / kind / name
    while (held := hold(path)) is None:
        # Lock files are never deleted, so names share a bounded set of them.
        with exclusive(f"{kind}-{name[:2]}"):
            if not path.exists():
                with scratch() as folder:
                    draft = files.make_folder(folder / "entry")
                    if fill:
                        fill(draft)
                    files.make_folder(path.parent)
                    draft.rename(path)
        if held := hold(path):
            from riido.core import trimming

            trimming.trim_when_due()
            return held
    with suppress(OSError):
        os.utime(path)
    return held
