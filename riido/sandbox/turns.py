"""Let no more jobs run at once than the machine can bear, in all processes that share a cache.

A job needs a place, which stands for memory, descriptors and processes, and a turn, which stands for
a processor. While it sleeps it keeps its place and gives up its turn. Each is a lock on one byte of a
file, which the kernel drops if the process dies. A job waits for nothing else while it has them.
"""

import fcntl
import math
import os
import resource
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from riido.core import cache, forks
from riido.core.cache.inventory import boot_id
from riido.core.digests import key
from riido.core.limits import GIB
from riido.core.system import cgroups, linux, ownership
from riido.core.system.threads import processors
from riido.sandbox import budget

_PLACES_A_PROCESSOR = 3
# What one place stands for.
_MEMORY_BYTES, _DESCRIPTORS, _PROCESSES = GIB, 64, 128
# The bytes that are locked. Whoever has `_QUEUE` is next, unless a job that woke has `_WOKEN`.
_QUEUE, _WOKEN, _FIRST_TURN, _FIRST_PLACE = 0, 1, 2, 1 << 16
_FLOCK = struct.Struct("hhqqi4x")
# A running job touches the file each second. Without that, its holders are suspended, as by Ctrl-Z.
_SECONDS_BETWEEN_TOUCHES = 1
SECONDS_OF_SILENCE = 5
_SHORTEST_WAIT, _LONGEST_WAIT = 0.002, 0.02


def _soft_limit(kind: int) -> float:
    soft = resource.getrlimit(kind)[0]
    return math.inf if soft == resource.RLIM_INFINITY else soft


def places() -> int:
    """How many jobs may be under way at once, asleep or not."""
    memory = min(os.sysconf("SC_PHYS_PAGES") * resource.getpagesize(), cgroups.memory_bytes())
    most = min(
        _PLACES_A_PROCESSOR * processors(),
        memory / _MEMORY_BYTES,
        _soft_limit(resource.RLIMIT_NOFILE) / _DESCRIPTORS - 1,
        min(_soft_limit(resource.RLIMIT_NPROC), cgroups.processes()) / _PROCESSES,
    )
    return max(1, int(most))


def allow_descriptors(besides: int = 0) -> None:
    """Raise the soft limit on open files, if it would leave processors without places."""
    if not ownership.is_claimed():
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS * (_PLACES_A_PROCESSOR * processors() + 1) + besides
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard), hard))


def spare_descriptors() -> float:
    """How many more files may be open than the places need."""
    return _soft_limit(resource.RLIMIT_NOFILE) - _DESCRIPTORS * (places() + 1)


class _ThreadQueues:
    """Only one thread of a process waits at the file. The others wait here, and hold no descriptor."""

    def __init__(self) -> None:
        self.queue = threading.Lock()
        self.freed = threading.Event()
        self.with_turn: set[int] = set()
        self.admission = threading.Condition()
        self.admitted: set[int] = set()


_threads = _ThreadQueues()


def _forget_parent() -> None:
    global _threads
    _threads = _ThreadQueues()


os.register_at_fork(after_in_child=_forget_parent)


@contextmanager
def admitted() -> Iterator[None]:
    """Wait before work of several jobs, whose files and descriptors would pile up while those wait.

    A thread may nest it, but must not wait inside it for another thread that asks for it.
    """
    threads, thread = _threads, threading.get_ident()
    if thread in threads.admitted:
        yield
        return
    with threads.admission:
        threads.admission.wait_for(lambda: len(threads.admitted) < places())
        threads.admitted.add(thread)
    try:
        yield
    finally:
        with threads.admission:
            threads.admitted.remove(thread)
            threads.admission.notify()


class Turn:
    """Entering waits for its budget, a place and a turn. A thread that has them already does not wait."""

    def __init__(self, *, is_needed: bool = True) -> None:
        linux.require()
        self._is_needed = is_needed and threading.get_ident() not in _threads.with_turn
        self._budget = budget.current.get()
        self._file: forks.Private | None = None
        self._turn: int | None = None
        self._touched = 0.0
        # Processes that have other processors, or another quota, have turns of their own.
        group = key(boot_id(), str(sorted(os.sched_getaffinity(0))), str(cgroups.processor_quota()))
        # Lock files are never deleted, so groups share a bounded set of them, each with a range of bytes.
        self._name = f"turns-{group[:2]}"
        self._start = int(group[2:12], 16) << 20

    def _flock(self, command: int, kind: int, byte: int) -> int:
        """Return the kind of lock in the kernel's answer."""
        assert self._file
        asked = _FLOCK.pack(kind, os.SEEK_SET, self._start + byte, 1, 0)
        answered_kind: int = _FLOCK.unpack(fcntl.fcntl(self._file, command, asked))[0]
        return answered_kind

    def _lock(self, byte: int, kind: int = fcntl.F_WRLCK) -> bool:
        try:
            self._flock(fcntl.F_OFD_SETLK, kind, byte)
        except BlockingIOError:
            return False
        return True

    def _unlock(self, byte: int) -> None:
        self._flock(fcntl.F_OFD_SETLK, fcntl.F_UNLCK, byte)

    def _is_free(self, byte: int) -> bool:
        return self._flock(fcntl.F_OFD_GETLK, fcntl.F_WRLCK, byte) == fcntl.F_UNLCK

    def _lock_any(self, first: int, count: int) -> int | None:
        for byte in range(first, first + count):
            if self._lock(byte):
                return byte
        return None

    def _take_turn(self) -> bool:
        self._turn = self._lock_any(_FIRST_TURN, processors())
        return self._turn is not None

    def _wait(self, file: forks.Private) -> bool:
        """False means that the file was given up, for a new one that nobody has locked."""
        started = heard = time.monotonic()
        touched = place = None
        while True:
            _threads.freed.clear()
            if self._lock(_QUEUE):
                if place is None:
                    place = self._lock_any(_FIRST_PLACE, places())
                if place is not None and self._is_free(_WOKEN) and self._take_turn():
                    self._unlock(_QUEUE)
                    return True
            status, now = os.fstat(file.fileno()), time.monotonic()
            if status.st_nlink == 0:
                return False
            if status.st_mtime_ns != touched:
                touched, heard = status.st_mtime_ns, now
            elif now - heard > SECONDS_OF_SILENCE:
                cache.lock_path(self._name).unlink(missing_ok=True)
            _threads.freed.wait(min(_SHORTEST_WAIT + (now - started) / 20, _LONGEST_WAIT))

    def _close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
            _threads.freed.set()

    def _leave(self) -> None:
        self._close()
        if self._budget:
            self._budget.end(self)

    def __enter__(self) -> Self:
        if not self._is_needed:
            return self
        if self._budget:
            self._budget.start(self)
        with _threads.queue:
            try:
                self._file = cache.open_lock(self._name)
                while not self._wait(self._file):
                    self._close()
                    self._file = cache.open_lock(self._name)
                self.report(is_asleep=False)
            except BaseException:
                self._leave()
                raise
        _threads.with_turn.add(threading.get_ident())
        return self

    def __exit__(self, *error: object) -> None:
        if self._is_needed:
            _threads.with_turn.discard(threading.get_ident())
            self._leave()

    def report(self, *, is_asleep: bool) -> None:
        """Say how the job is doing. One that wakes runs on, and gets the next turn that is free."""
        if self._file is None:
            return
        if self._budget:
            self._budget.report(self, is_asleep=is_asleep)
        if time.monotonic() - self._touched > _SECONDS_BETWEEN_TOUCHES:
            self._touched = time.monotonic()
            os.utime(self._file.fileno())
        if self._turn is None:
            if is_asleep or self._take_turn():
                self._unlock(_WOKEN)
            else:
                self._lock(_WOKEN, fcntl.F_RDLCK)
        elif is_asleep:
            self._unlock(self._turn)
            self._turn = None
            _threads.freed.set()
