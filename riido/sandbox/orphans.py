"""Collect the process that bubblewrap leaves behind.

bubblewrap exits without waiting for its namespace's first process. In many containers init collects
nothing, and each such zombie would count against the limit on processes of later sandboxes.
"""

import ctypes
import os
import signal
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl


def adopt() -> None:
    """Have orphans come to this process, and not to init. A fork does not inherit that."""
    _prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def collect(process: int) -> None:
    """End a child or an adopted orphan, wait for it, and close its descriptor."""
    try:
        # bubblewrap may have waited for it after all.
        with suppress(ProcessLookupError, ChildProcessError):
            signal.pidfd_send_signal(process, signal.SIGKILL)
            os.waitid(os.P_PIDFD, process, os.WEXITED)
    finally:
        os.close(process)
