"""Hold a running sandbox to its limits. The kernel's own limits bind each process, not their sum."""

import math
import os
import resource
import time
from contextlib import suppress
from pathlib import Path

from riido.sandbox import bubblewrap, installation
from riido.sandbox.job import Ending, Job, Limits
from riido.sandbox.metering.clock import Clock
from riido.sandbox.metering.processes import ProcessTree

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_PAGE = resource.getpagesize()
_SECONDS_BETWEEN_DISK_LOOKS = 0.25
_SECONDS_BETWEEN_RARE_DISK_LOOKS = 5
# However starved a job is, it ends after this many times its wall limit.
MOST_WALL_LIMITS = 4


def set_backstops(pid: int, limits: Limits) -> None:
    """Set the kernel's limits, which hold between two looks by the meter."""
    for kind, most in (
        (resource.RLIMIT_NPROC, limits.processes),
        (resource.RLIMIT_FSIZE, limits.scratch_bytes),
        (resource.RLIMIT_CPU, math.ceil(2 * limits.cpu_seconds) + (os.cpu_count() or 1)),
        (resource.RLIMIT_CORE, 0),
    ):
        inherited = resource.getrlimit(kind)[1]
        allowed = most if inherited == resource.RLIM_INFINITY else min(most, inherited)
        resource.prlimit(pid, kind, (allowed, allowed))


def folder_bytes(root: Path) -> int:
    """Each name counts for at least a page, so that empty files are not free."""
    total = 0
    with suppress(RecursionError):
        for folder, _, names in os.walk(root):
            for name in (".", *names):
                with suppress(OSError):
                    total += max(os.lstat(f"{folder}/{name}").st_blocks * 512, _PAGE)
    return total


class Meter:
    def __init__(self, job: Job) -> None:
        self._limits = job.limits
        self._folders = [mount.source for mount in job.mounts if mount.mode == "rw"]
        self._disk_at_start = self._disk_bytes()
        self._is_agent = job.is_agent
        self.clock = Clock()
        self._between_disk_looks = (
            _SECONDS_BETWEEN_RARE_DISK_LOOKS if job.is_one_of_many else _SECONDS_BETWEEN_DISK_LOOKS
        )
        self._next_disk_look = self.clock.started + self._between_disk_looks
        self._unsized_folders = [] if installation.limits_folders() else bubblewrap.scratch_folders(job)
        self._tree = ProcessTree()
        self._ticks_at_start = 0

    def _disk_bytes(self) -> int:
        return sum(map(folder_bytes, self._folders))

    def _overfills_folder(self, pid: int) -> bool:
        """Until the program has started, the first process may still see the machine's folders."""
        if len(self._tree.folders) > 1:
            for folder in self._unsized_folders:
                with suppress(FileNotFoundError, ProcessLookupError):
                    usage = os.statvfs(f"/proc/{pid}/root{folder}")
                    if (usage.f_blocks - usage.f_bfree) * usage.f_frsize > self._limits.scratch_bytes:
                        return True
        return False

    def restart(self, pid: int) -> None:
        self._tree.look(pid)
        self.clock = Clock()
        self._ticks_at_start = self._tree.ticks

    @property
    def cpu_seconds(self) -> float:
        return (self._tree.ticks - self._ticks_at_start) / _TICKS_A_SECOND

    @property
    def cpu_seconds_in_all(self) -> float:
        return self._tree.ticks / _TICKS_A_SECOND

    @property
    def was_starved(self) -> bool:
        """Whether the job had time left of its own, if a wall limit ended it."""
        return self.clock.charged <= self._limits.wall_seconds

    def passed_limit(self, pid: int) -> Ending | None:
        self._tree.look(pid)
        if self._tree.resident_bytes > self._limits.memory_bytes:
            return "memory_limit"
        if self.cpu_seconds > self._limits.cpu_seconds:
            return "cpu_limit"
        if self._overfills_folder(pid):
            return "scratch_limit"
        now = time.monotonic()
        if self._folders and now > self._next_disk_look:
            if self._disk_bytes() - self._disk_at_start > self._limits.scratch_bytes:
                return "scratch_limit"
            # A large folder is measured less often, so that measuring stays a small share of the time.
            measuring = time.monotonic() - now
            self._next_disk_look = now + max(self._between_disk_looks, 20 * measuring)
        most = self._limits.wall_seconds
        if self._is_agent:
            return "wall_limit" if now - self.clock.started > most else None
        self.clock.look(self._tree.folders, self.cpu_seconds, time.monotonic() - now)
        is_over = self.clock.charged > most or self.clock.elapsed > MOST_WALL_LIMITS * most
        return "wall_limit" if is_over else None
