"""Files of lines that one writer appends to, and that a kill may cut short.

A line is whole once its line end is written, so only the last can be *torn*. Whoever keeps a journal
decides what its lines mean, what a torn one means, and when they must have reached the disk.
"""

import fcntl
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from riido.core import files
from riido.core.errors import Refusal
from riido.core.limits import Limit

# struct flock for the whole of a file. Unlike flock(2), such a lock can be seen without taking it.
_WHOLE_FILE = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
# Other systems have flock(2) alone, or lay the struct out differently.
_HAS_VISIBLE_LOCKS = sys.platform == "linux" and hasattr(fcntl, "F_OFD_SETLK")


def _take_lock(file: BinaryIO, busy: Refusal | None) -> None:
    try:
        if _HAS_VISIBLE_LOCKS:
            fcntl.fcntl(file, fcntl.F_OFD_SETLK if busy else fcntl.F_OFD_SETLKW, _WHOLE_FILE)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if busy else fcntl.LOCK_EX)
    except BlockingIOError as error:
        assert busy
        raise busy from error


def _open_locked(path: Path, busy: Refusal | None) -> BinaryIO:
    while True:
        file = path.open("a+b")
        try:
            _take_lock(file, busy)
            # The last holder may have replaced the file since it was opened here.
            if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        except BaseException:
            file.close()
            raise
        file.close()


@contextmanager
def locked(path: Path, *, busy: Refusal | None = None) -> Iterator[None]:
    """Keep other threads and processes out, by a file that is made if it is missing.

    If another holds it, raise `busy`, or without one wait. A lock ends with its process.
    """
    with _open_locked(path, busy):
        yield


def _has_holder(file: BinaryIO) -> bool:
    if _HAS_VISIBLE_LOCKS:
        kind: int = struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, _WHOLE_FILE))[0]
        return kind != fcntl.F_UNLCK
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def is_locked(path: Path) -> bool:
    """On Linux it looks without taking the lock, so that no writer is turned away."""
    try:
        with path.open("rb") as file:
            return _has_holder(file)
    except (FileNotFoundError, NotADirectoryError):
        return False


class JournalLine(NamedTuple):
    # The first is 1.
    number: int
    # Its offset in the file.
    start: int
    # Without the line end.
    data: bytes
    is_torn: bool


def read(path: Path, limit: Limit) -> Iterator[JournalLine]:
    """Yield each line, with one in memory at a time. It needs no lock. `limit` is for the whole file."""
    with files.reading(path, limit) as file:
        number, start = 1, 0
        while raw := file.readline(limit.most - start + 1):
            limit.check(start + len(raw), path)
            is_torn = not raw.endswith(b"\n")
            yield JournalLine(number, start, raw.removesuffix(b"\n"), is_torn)
            if is_torn:
                # A writer may finish it meanwhile, and the rest of it is no line.
                return
            number += 1
            start += len(raw)


def write(path: Path, lines: Iterable[bytes], *, replace: bool = False, mode: int = 0o644) -> None:
    """Write a whole journal durably, in one step. The caller keeps other writers out."""
    files.write_atomic(path, (line + b"\n" for line in lines), replace=replace, mode=mode)


class JournalWriter:
    """The one writer of a journal until `close`. `busy` is as for `locked`. Its threads must take turns."""

    def __init__(self, path: Path, *, busy: Refusal | None = None) -> None:
        self.path = path
        self._busy = busy
        self._file = _open_locked(path, busy)

    def append(self, line: bytes, *, durable: bool = True) -> int:
        """Return where the line starts. It outlives a kill, and if `durable` also a loss of power."""
        start = os.fstat(self._file.fileno()).st_size
        self._file.write(line + b"\n")
        self._file.flush()
        if durable:
            self.sync()
        return start

    def sync(self) -> None:
        """Make every line so far durable."""
        os.fsync(self._file.fileno())

    def read_at(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)

    def drop(self, torn: JournalLine) -> None:
        """Cut off a torn line, which the next line would otherwise continue."""
        os.ftruncate(self._file.fileno(), torn.start)

    def rewrite(self, lines: Iterable[bytes]) -> None:
        """Replace every line in one step. `lines` may use `read_at`, which still sees the old ones."""
        write(self.path, lines, replace=True, mode=self.path.stat().st_mode & 0o777)
        replaced = self._file
        self._file = _open_locked(self.path, self._busy)
        replaced.close()

    def close(self) -> None:
        self._file.close()
