"""riido runs Go and untrusted code on Linux only. Everything else also works on macOS."""

import os
import sys

from riido.core.errors import Unavailable

# A Python that was built against a very old C library lacks some of them, also on Linux.
_CALLS = ("memfd_create", "pidfd_open", "sched_getaffinity")
_ELSEWHERE = "Use a Linux machine, a VM or WSL 2, or call one that runs `riido serve`, with --server URL."


def require() -> None:
    if sys.platform != "linux":
        raise Unavailable("no_sandbox", "riido runs Go on Linux only", _ELSEWHERE)
    if missing := [name for name in _CALLS if not hasattr(os, name)]:
        remedy = "Use your distribution's own Python, or pass --server URL."
        raise Unavailable("no_sandbox", f"this Python lacks os.{missing[0]}, which the sandbox needs", remedy)
