"""riido's cache: folders that can be made again, each named by kind and key.

Whoever uses an entry holds a shared lock on it, which the kernel drops if the process dies.
An entry appears by one rename and leaves by one rename, so a kill never leaves half of one.
A power cut can, so an entry is checked against its inventory when it is opened, and filled again if
it differs. That happens in place, so that whoever holds it or has it mounted sees the new files.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from riido.core import files, forks, inventory
from riido.core.errors import Unavailable

SCRATCH = "scratch"
# Beside the entries, where no sandbox has them mounted.
_RECORDS = "inventories"
_ATTEMPTS = 3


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
        self._check: Callable[[], bool] = path.is_dir

    def is_intact(self) -> bool:
        """Whether what `fill` made is untouched since the entry was opened. If not, open it again."""
        return self._check()

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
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
def exclusive(name: str) -> Iterator[None]:
    """Let one thread or process at a time do the named work."""
    with closing(open_lock(name)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def record_of(path: Path, suffix: str = "inventory") -> Path:
    """Where a note about an entry is kept."""
    return path.parent.parent / _RECORDS / path.parent.name / f"{path.name}.{suffix}"


def forget(path: Path) -> None:
    """Delete the notes about an entry."""
    for record in record_of(path).parent.glob(record_of(path, "*").name):
        record.unlink(missing_ok=True)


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


def _make(path: Path, fill: Callable[[Path], object] | None, *, is_recorded: bool) -> None:
    with scratch() as folder:
        draft = files.make_folder(folder / "entry")
        if fill:
            fill(draft)
        if is_recorded:
            inventory.take(draft, record_of(path))
        if damaged := hold(path):
            _move_over(draft, damaged.path)
        else:
            files.make_folder(path.parent)
            draft.rename(path)


def _open(path: Path, is_sound: Callable[[Path], bool] | None) -> Entry | None:
    if (held := hold(path)) is None:
        return None
    if is_sound:
        held._check = inventory.Rationed(partial(is_sound, path))
        return held if is_sound(path) else None
    if found := inventory.check(path, record_of(path)):
        held._check = inventory.Rationed(partial(inventory.is_untouched, path, found))
        return held
    return None


def entry(
    kind: str,
    name: str,
    fill: Callable[[Path], object] | None = None,
    *,
    is_sound: Callable[[Path], bool] | None = None,
) -> Entry:
    """Hold an entry, first calling `fill` on an empty folder if it is missing or damaged.

    An entry with no inventory counts as damaged, unless `is_sound` judges it in the inventory's place.
    """
    path = root() / kind / name
    if fill is None:
        is_sound = Path.is_dir
    if held := _open(path, is_sound):
        with suppress(OSError):
            os.utime(path)
        return held
    # Lock files are never deleted, so names share a bounded set of them.
    with exclusive(f"{kind}-{name[:2]}"):
        held = _open(path, is_sound)
        # A trim may take a new entry before it is held.
        for _ in range(_ATTEMPTS):
            if held is None:
                _make(path, fill, is_recorded=is_sound is None)
                held = _open(path, is_sound)
    if held is None:
        message = f"{path} is damaged, and making it again did not repair it"
        raise Unavailable("cache_damaged", message, "Delete that folder, and check the disk.")
    from riido.core import trimming

    trimming.trim_when_due()
    return held
