"""riido's cache: folders that can be made again, each named by kind and key.

Whoever uses an entry holds a shared lock on it, which the kernel drops if the process dies.
An entry appears by one rename and leaves by one rename, so a kill never leaves half of one.
A power cut can, so an entry is checked against its inventory when it is opened, and filled again if
it differs. That happens in place, so that whoever holds it or has it mounted sees the new files.
"""

from riido.core.cache.entries import entry
from riido.core.cache.folders import (
    DOWNLOADS,
    OBJECTS,
    SCRATCH,
    Entry,
    exclusive,
    forget,
    lock_path,
    open_lock,
    record_of,
    root,
    scratch,
)
from riido.core.cache.trimming import trim_when_due

__all__ = [
    "DOWNLOADS",
    "OBJECTS",
    "SCRATCH",
    "Entry",
    "entry",
    "exclusive",
    "forget",
    "lock_path",
    "open_lock",
    "record_of",
    "root",
    "scratch",
    "trim_when_due",
]
