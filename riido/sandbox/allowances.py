"""What this machine lets a sandbox have, of the things that it can do without."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Unavailable
from riido.core.system import process
from riido.core.text import excerpt
from riido.sandbox import installation, remedies

# The kernel keeps this folder empty for a mount, so that mount hides nothing.
_HARMLESS_MOUNT = "/proc/sys/fs/binfmt_misc"


class Allowances(NamedTuple):
    host_name: bool
    proc: bool


def _is_proc_covered() -> bool:
    """The kernel refuses a new /proc that would show what a mount hides in the present one."""
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        place = line.split()[4].decode(errors="replace")
        if place.startswith("/proc/") and place != _HARMLESS_MOUNT:
            return True
    return False


def _allows(options: list[str], complaint: str) -> bool:
    """Have bubblewrap set up a sandbox in which there is nothing to start."""
    # As the first process, the program is one that bubblewrap waits for.
    argv = [installation.program(), "--unshare-user", "--unshare-pid", "--as-pid-1", *options, "/none"]
    said = excerpt(process.run(argv, env={}, check=False).stderr)
    if "execvp" in said:
        return True
    if complaint in said and ("not permitted" in said or "denied" in said):
        return False
    raise remedies.failure(said)


@cache
def here() -> Allowances:
    """Raises `Unavailable` if the kernel or bubblewrap will not do.

    bubblewrap is tried only where something could refuse it, as in a container.
    """
    remedies.require_linux_itself()
    installation.limits_folders()
    if not remedies.has_call_filter() and not _is_proc_covered():
        return Allowances(host_name=True, proc=True)
    return Allowances(
        host_name=_allows(["--unshare-uts", "--hostname", "sandbox"], "hostname"),
        proc=_allows(["--proc", "/proc"], "mount proc"),
    )


def no_proc(who_needs: str) -> Unavailable:
    return Unavailable("no_proc", f"{who_needs} /proc, which a sandbox cannot have here", remedies.for_proc())
