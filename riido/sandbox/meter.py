"""Hold a running sandbox to its limits. The kernel's own limits bind each process, not their sum."""

import math
import os
import resource
import time
from contextlib import suppress
from pathlib import Path

from riido.sandbox.clock import Clock
from riido.sandbox.job import Ending, Job, Limits

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_PAGE = resource.getpagesize()
_SECONDS_BETWEEN_DISK_LOOKS = 0.25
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


def _folder_bytes(root: Path) -> int:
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
        self._next_disk_look = self.clock.started + _SECONDS_BETWEEN_DISK_LOOKS
        self._processes: list[str] = []
        self._resident_bytes = 0
        self._ticks = self._ticks_at_start = 0

    def _disk_bytes(self) -> int:
        return sum(map(_folder_bytes, self._folders))

    def _look_at_processes(self, pid: int) -> None:
        """Sum memory and processor time over the sandbox's own /proc."""
        proc = f"/proc/{pid}/root/proc"
        ticks = pages = 0
        with suppress(OSError):
            # Until the mounts are done, that path still leads to the host's /proc.
            if os.stat(proc).st_dev == os.stat("/proc").st_dev:
                return
            self._processes = [f"{proc}/{name}" for name in os.listdir(proc) if name.isdigit()]
            for process in self._processes:
                with suppress(OSError, IndexError), open(f"{process}/stat", "rb", buffering=0) as file:
                    fields = file.read(4096).rpartition(b")")[2].split()
                    # proc_pid_stat(5): utime, stime, cutime and cstime, then rss.
                    ticks += sum(map(int, fields[11:15]))
                    pages += int(fields[21])
        self._ticks = max(self._ticks, ticks)
        self._resident_bytes = pages * _PAGE

    def restart(self, pid: int) -> None:
        self._look_at_processes(pid)
        self.clock = Clock()
        self._ticks_at_start = self._ticks

    @property
    def cpu_seconds(self) -> float:
        return (self._ticks - self._ticks_at_start) / _TICKS_A_SECOND

    @property
    def cpu_seconds_in_all(self) -> float:
        return self._ticks / _TICKS_A_SECOND

    @property
    def was_starved(self) -> bool:
        """Whether the job had time left of its own, if a wall limit ended it."""
        return self.clock.charged <= self._limits.wall_seconds

    def passed_limit(self, pid: int) -> Ending | None:
        self._look_at_processes(pid)
        if self._resident_bytes > self._limits.memory_bytes:
            return "memory_limit"
        if self.cpu_seconds > self._limits.cpu_seconds:
            return "cpu_limit"
        now = time.monotonic()
        if self._folders and now > self._next_disk_look:
            if self._disk_bytes() - self._disk_at_start > self._limits.scratch_bytes:
                return "scratch_limit"
            # A large folder is measured less often, so that measuring stays a small share of the time.
            measuring = time.monotonic() - now
            self._next_disk_look = now + max(_SECONDS_BETWEEN_DISK_LOOKS, 20 * measuring)
        most = self._limits.wall_seconds
        if self._is_agent:
            return "wall_limit" if now - self.clock.started > most else None
        self.clock.look(self._processes, self.cpu_seconds, time.monotonic() - now)
        is_over = self.clock.charged > most or self.clock.elapsed > MOST_WALL_LIMITS * most
        return "wall_limit" if is_over else None
