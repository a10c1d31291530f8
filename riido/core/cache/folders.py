"""Where the cache is, and the locks on its folders."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from riido.core import files, forks
from riido.core.errors import Unavailable

SCRATCH = "scratch"
# Kinds that hold single files, which entries and builds share.
POOL, OBJECTS, DOWNLOADS = "files", "objects", "modules/downloads"
LEASES = "leases"
# Beside the entries, where no sandbox has them mounted.
RECORDS = "inventories"
# Each format of an inventory has a suffix of its own, so that two releases can share a cache.
_INVENTORY = "inventory-2"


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
        self.check: Callable[[], bool] = path.is_dir

    def is_intact(self) -> bool:
        """Whether what `fill` made is untouched since the entry was opened. If not, open it again."""
        return self.check()

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        # `close` is bound early, since `os` may be gone while Python shuts down.
        close(self._descriptor)


def hold(path: Path, lock: int = fcntl.LOCK_SH) -> Entry | None:
    """Lock a folder, unchecked. None means that it is gone, or busy under a lock that does not wait."""
    with suppress(FileNotFoundError, BlockingIOError):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        entry = Entry(path, descriptor)
        fcntl.flock(descriptor, lock)
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return entry
    return None


@contextmanager
def if_idle(path: Path) -> Iterator[bool]:
    """Yield whether the folder is there and nobody holds it. If so, nobody can until the block ends."""
    # The lock must go before a fork may come.
    with forks.postponed:
        held = hold(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            yield held is not None
        finally:
            del held


def is_held(path: Path) -> bool:
    with if_idle(path) as is_idle:
        return not is_idle and path.exists()


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder on the cache's file system. A trim sweeps those that a kill leaves."""
    held = None
    while held is None:
        held = hold(files.make_folder(root() / SCRATCH / os.urandom(8).hex()))
    owner = os.getpid()
    try:
        yield held.path
    finally:
        if os.getpid() == owner:
            files.remove_tree(held.path)


def lock_path(name: str) -> Path:
    return files.make_folder(root() / "locks") / name


def open_lock(name: str) -> forks.Private:
    return forks.Private(partial(os.open, lock_path(name), os.O_RDWR | os.O_CREAT, 0o666))


@contextmanager
def exclusive(name: str, *, waits: bool = True) -> Iterator[None]:
    """Let one thread or process at a time do the named work. One that does not wait gets BlockingIOError."""
    with closing(open_lock(name)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def shared(name: str) -> Iterator[None]:
    """Keep out whoever wants the same name `exclusive`."""
    with closing(open_lock(name)) as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def record_of(path: Path, suffix: str = _INVENTORY) -> Path:
    """Where a note about an entry is kept."""
    return path.parent.parent / RECORDS / path.parent.name / f"{path.name}.{suffix}"


def forget(path: Path) -> None:
    """Delete the notes about an entry."""
    for record in record_of(path).parent.glob(record_of(path, "*").name):
        record.unlink(missing_ok=True)
