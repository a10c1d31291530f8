"""Decide whose fault it is when the go command, or one of Go's tools, fails.

Only two things count: how the process ended, and what the kernel says of the machine. What a tool
prints never does, because the source that it builds can put any words there.
"""

import os

from riido.core import cache
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.core.text import excerpt
from riido.sandbox import Limits, Outcome, shortages
from riido.sandbox.job import KILLED

_LEAST_FREE_BYTES = 64 * MIB


def ended_early(program: str, outcome: Outcome) -> Unavailable:
    """The error for a program that was killed, passed a limit or crashed, and so gave no answer."""
    if outcome.ending == "killed" or outcome.exit_code in KILLED:
        code, how = "tool_killed", "it was killed from outside"
    else:
        code, how = "tool_failed", outcome.ending
    return Unavailable(code, f"{program} ended early: {excerpt(outcome.stderr) or how}", "Try again.")


def require_sound_machine(limits: Limits, *, host_programs: bool = False) -> None:
    """Raise `Unavailable` if a low `ulimit` or a full disk could be why a tool complained."""
    shortages.require_limits(limits, host_programs=host_programs)
    root = cache.root()
    disk = os.statvfs(root)
    if disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
        raise Unavailable("disk_full", f"the disk of {root} is full", "Run `riido cache trim`.")
