"""Keep a `fork` in the calling program apart from the work of its other threads.

A forked child inherits every descriptor and every lock, but not the threads that would let them go.
A pipe would then never end, and a file would stay locked, for as long as the child lives.
"""

# `logging` takes a lock before a fork, and the hook registered last runs first. That must be ours,
# which waits for threads that may need that lock.
import logging  # noqa: F401
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from weakref import WeakSet

# A fork waits for this. Hold it while a descriptor exists that a child must not have.
postponed = threading.RLock()
_private: set[int] = set()


class Private:
    """A descriptor that stands for /dev/null in a forked child."""

    def __init__(self, opener: Callable[[], int]) -> None:
        with postponed:
            self._number = opener()
            _private.add(self._number)

    def fileno(self) -> int:
        return self._number

    def close(self) -> None:
        with postponed:
            if self._number >= 0:
                _private.discard(self._number)
                os.close(self._number)
                self._number = -1


def pipe() -> tuple[Private, Private]:
    with postponed:
        reader, writer = os.pipe()
        return Private(lambda: reader), Private(lambda: writer)


class ThreadLock:
    """A lock between threads that is free in a forked child."""

    def __init__(self) -> None:
        self.reset()
        _locks.add(self)

    def reset(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        # In a child that was forked inside the block, the lock is a new one.
        if self._lock.locked():
            self._lock.release()


_locks: WeakSet[ThreadLock] = WeakSet()


def _own_modules() -> list[str]:
    return [name for name in list(sys.modules) if name.startswith("riido.")]


def _own_classes() -> Iterator[type]:
    for name in _own_modules():
        for value in vars(sys.modules[name]).values():
            if isinstance(value, type):
                yield value


def _free_cached_properties() -> None:
    """Before Python 3.12, each `cached_property` has a lock that all objects of its class share."""
    for own_class in _own_classes():
        for member in vars(own_class).values():
            if isinstance(member, cached_property) and hasattr(member, "lock"):
                member.lock = threading.RLock()


def _finish_imports() -> None:
    """A few slow modules load on first use. Importing one waits for a thread that is half-way through it."""
    for name in _own_modules():
        with suppress(ImportError):
            import_module(name)


def _prepare() -> None:
    _finish_imports()
    postponed.acquire()


def _start_child() -> None:
    postponed.release()
    for lock in _locks:
        lock.reset()
    _free_cached_properties()
    # The numbers stay taken, since objects that the child inherited may still close them.
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in _private:
        os.dup2(nothing, number, inheritable=False)
    os.close(nothing)


# Windows has no fork, and may run a client.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare, after_in_parent=postponed.release, after_in_child=_start_child)
