"""End and collect the process that bubblewrap leaves behind.

bubblewrap exits without waiting for its namespace's first process. In many containers init collects
nothing, and each such zombie would count against the limit on processes of later sandboxes.
Each function takes a process as a descriptor from `os.pidfd_open`.
"""

import ctypes
import os
import select
import signal
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
# Only the library: `riido doctor` imports this module on systems that have no prctl.
_libc = ctypes.CDLL(None)


def adopt() -> None:
    """Have orphans come to this process, and not to init. A fork does not inherit that."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def has_ended(process: int, seconds: float | None = None) -> bool:
    """Wait that long for its end, or else for as long as it takes."""
    waiting = select.poll()
    waiting.register(process, select.POLLIN)
    return bool(waiting.poll(None if seconds is None else seconds * 1000))


def end(process: int) -> None:
    """The first process of a PID namespace ends only after the kernel has ended all the others."""
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(process, signal.SIGKILL)
    has_ended(process)


def collect(process: int) -> None:
    """For a child or an adopted orphan that has ended."""
    # bubblewrap may have waited for it after all.
    with suppress(ChildProcessError):
        os.waitid(os.P_PIDFD, process, os.WEXITED)
