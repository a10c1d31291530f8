"""Find a sandbox's processes from outside it, and what they use.

Each descends from the sandbox's first process, since an orphan goes to that one.
"""

import os
import resource
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from riido.core.errors import Unavailable

_PAGE = resource.getpagesize()
# Only a kernel that was built with CONFIG_PROC_CHILDREN has this file.
CHILDREN = "/proc/thread-self/children"


class _Process(NamedTuple):
    parent: int
    threads: int
    # A number may be used again, but not with the same start.
    started: int
    own_ticks: int
    # Those of the children that it has waited for.
    collected_ticks: int
    pages: int


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _fields(folder: str) -> list[bytes] | None:
    try:
        return _read(f"{folder}/stat").rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None


def _threads(pid: int) -> list[str]:
    try:
        return [f"/proc/{pid}/task/{name}" for name in os.listdir(f"/proc/{pid}/task")]
    except (FileNotFoundError, ProcessLookupError):
        return []


def _pages(pid: int, fields: list[bytes]) -> int:
    """Once its first thread has ended, only the others tell of a process's memory."""
    if fields[0] != b"Z":
        return int(fields[21])
    return max((int(each[21]) for each in map(_fields, _threads(pid)) if each), default=0)


def _status(pid: int) -> _Process | None:
    """None if /proc does not show it."""
    fields = _fields(f"/proc/{pid}")
    if not fields:
        return None
    # proc_pid_stat(5), counted from the field after the name.
    user, system, childrens_user, childrens_system = map(int, fields[11:15])
    return _Process(
        parent=int(fields[1]),
        threads=int(fields[17]),
        started=int(fields[19]),
        own_ticks=user + system,
        collected_ticks=childrens_user + childrens_system,
        pages=_pages(pid, fields),
    )


def _unmeterable(why: str) -> Unavailable:
    remedy = "Run riido where /proc is that of its own PID namespace, and mounted without `hidepid`."
    return Unavailable("no_sandbox", f"riido cannot hold a sandbox to its limits, since {why}", remedy)


def require_own_proc() -> None:
    """In another namespace's /proc, the same numbers stand for other processes."""
    with suppress(OSError):
        if os.readlink("/proc/self") == str(os.getpid()):
            return
    raise _unmeterable("/proc does not show riido's own processes")


def _require_ended(pid: int) -> None:
    # A process that is being collected leaves /proc and loses its number in one step.
    with suppress(ProcessLookupError):
        os.getsid(pid)
        if _status(pid) is None:
            os.getsid(pid)
            raise _unmeterable("/proc hides the sandbox's processes")


def _listed_children(pid: int, process: _Process) -> list[int]:
    """A child is listed under the thread that started it."""
    children: list[int] = []
    for thread in [f"/proc/{pid}/task/{pid}"] if process.threads == 1 else _threads(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            children += map(int, _read(f"{thread}/children").split())
    return children


def _finder_of_children() -> Callable[[int, _Process], Iterable[int]]:
    """Without the kernel's lists, every process of the machine has to be asked for its parent."""
    if os.path.exists(CHILDREN):
        return _listed_children
    by_parent: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if process := _status(pid):
            by_parent.setdefault(process.parent, []).append(pid)
    return lambda pid, _: by_parent.get(pid, ())


class ProcessTree:
    def __init__(self) -> None:
        self.ticks = 0
        self.resident_bytes = 0
        # Parents come before their children, so that a child's time is never counted in both.
        self._known: dict[int, _Process] = {}
        self._ticks_of_ended = 0

    @property
    def folders(self) -> list[str]:
        return [f"/proc/{pid}" for pid in self._known]

    def look(self, first: int) -> None:
        """A list of children can miss one that changes parents just then, so each is remembered."""
        children_of = _finder_of_children()
        waiting = list(self._known) or [first]
        queued = set(waiting)
        found = {}
        for pid in waiting:
            process, before = _status(pid), self._known.get(pid)
            if process is None and before is None:
                _require_ended(pid)
            elif before and (process is None or process.started != before.started):
                self._ticks_of_ended += before.own_ticks
            elif process:
                found[pid] = process
                new = [child for child in children_of(pid, process) if child not in queued]
                queued.update(new)
                waiting += new
        self._known = found
        own = sum(process.own_ticks for process in found.values())
        collected = sum(process.collected_ticks for process in found.values())
        # A parent that ignores SIGCHLD is never told its children's time.
        self.ticks = max(self.ticks, own + max(collected, self._ticks_of_ended))
        self.resident_bytes = _PAGE * sum(process.pages for process in found.values())
