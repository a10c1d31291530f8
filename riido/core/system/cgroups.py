"""What this process's control groups allow it, in version 1 or 2. Each group above it binds too."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

PROC_SELF = Path("/proc/self")
# Version 2 keeps all controllers in one tree, which has no name.
_VERSION_2 = ""


def _read(path: Path) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except (FileNotFoundError, PermissionError):
        return ""


def _mounts(controller: str) -> Iterator[tuple[str, Path]]:
    """Each mount of a controller: the group at its top, and its place."""
    for line in _read(PROC_SELF / "mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        fields = system.split(" ")
        kind = fields[0]
        options = fields[-1].split(",")
        if (kind == "cgroup" and controller in options) or (kind == "cgroup2" and controller == _VERSION_2):
            top, place = mount.split()[3:5]
            yield top, Path(place)


@cache
def folders(controller: str) -> list[Path]:
    """This process's group, and then each visible one above it."""
    groups = {}
    for line in _read(PROC_SELF / "cgroup").splitlines():
        _, names, path = line.split(":", 2)
        for name in names.split(","):
            groups[name] = PurePosixPath(path)
    name = controller if controller in groups else _VERSION_2
    if name not in groups:
        return []
    for top, place in _mounts(name):
        if groups[name].is_relative_to(top):
            below = groups[name].relative_to(top)
            return [place / each for each in (below, *below.parents)]
    return []


def _least(controller: str, *names: str) -> float:
    """The least number that one of these files holds, in any of the groups."""
    least = math.inf
    for folder in folders(controller):
        for name in names:
            setting = _read(folder / name).strip()
            if setting.isdecimal():
                least = min(least, int(setting))
    return least


@cache
def memory_bytes() -> float:
    return _least("memory", "memory.max", "memory.high", "memory.limit_in_bytes")


@cache
def processes() -> float:
    return _least("pids", "pids.max")


@cache
def processor_quota() -> tuple[float, int]:
    """How many processors' time the tightest quota gives, and a number that stands for its group."""
    quotas = [(math.inf, 0)]
    for folder in folders("cpu"):
        setting = _read(folder / "cpu.max").split()
        if not setting:
            # Version 1 has a file for each of the two numbers.
            setting = _read(folder / "cpu.cfs_quota_us").split() + _read(folder / "cpu.cfs_period_us").split()
        if setting and setting[0].isdecimal():
            quota, period = setting
            quotas.append((int(quota) / int(period), folder.stat().st_ino))
    return min(quotas)


def _count(path: Path, event: str) -> int | None:
    for line in _read(path).splitlines():
        name, _, number = line.partition(" ")
        if name == event:
            return int(number)
    return None


@cache
def _kill_counter() -> Path:
    """The nearest count leaves out most of what happens to other programs."""
    for folder in folders("memory"):
        for name in "memory.events", "memory.oom_control":
            if _count(folder / name, "oom_kill") is not None:
                return folder / name
    return Path("/proc/vmstat")


def memory_kills() -> int:
    """How many processes the kernel has killed for lack of memory, in the group or on the machine."""
    return _count(_kill_counter(), "oom_kill") or 0


def refused_forks() -> int:
    if processes() == math.inf:
        return 0
    return sum(_count(folder / "pids.events", "max") or 0 for folder in folders("pids"))
