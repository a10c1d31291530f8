"""Tell whether the machine gave a job less than its limits promise. A failure is then not the job's.

Only the kernel's settings and counters are asked. A job chooses what it prints.
"""

import math
import os
import resource
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Unavailable
from riido.core.limits import GIB, KIB, MIB
from riido.core.system import cgroups
from riido.sandbox.job import NOBODY, Limits

_DESCRIPTORS, _STACK_BYTES, _SPARE_PROCESSES = 1024, 8 * MIB, 256
# Go's runtime reserves addresses that it never uses, and each thread has a stack.
_SPARE_ADDRESSES = 4 * GIB
_LARGEST_FILE = GIB
_LIFTED = {
    resource.RLIMIT_AS: math.inf,
    resource.RLIMIT_CPU: math.inf,
    resource.RLIMIT_DATA: math.inf,
    resource.RLIMIT_FSIZE: math.inf,
    resource.RLIMIT_NPROC: math.inf,
    resource.RLIMIT_NOFILE: _DESCRIPTORS,
    resource.RLIMIT_STACK: _STACK_BYTES,
}
_PROBE_SECONDS = 0.3


class Counters(NamedTuple):
    memory_kills: int
    refused_forks: int


def counters() -> Counters:
    return Counters(cgroups.memory_kills(), cgroups.refused_forks())


def _number(limit: int) -> float:
    return math.inf if limit == resource.RLIM_INFINITY else limit


def _hard(kind: int) -> float:
    return _number(resource.getrlimit(kind)[1])


def make_room(pid: int) -> None:
    """Raise a new child's soft limits, and have the kernel kill it before riido if memory runs out."""
    # A bubblewrap that is setuid allows neither.
    with suppress(PermissionError, ProcessLookupError, FileNotFoundError):
        for kind, wanted in _LIFTED.items():
            soft, hard = resource.getrlimit(kind)
            if _number(soft) < min(wanted, _number(hard)):
                raised = int(wanted) if wanted < _number(hard) else hard
                resource.prlimit(pid, kind, (raised, hard))
        Path(f"/proc/{pid}/oom_score_adj").write_bytes(b"1000")


def _too_low(option: str, what: str, has: float, needs: float, unit: int = 1) -> Unavailable:
    wanted = "unlimited" if needs == math.inf else f"{math.ceil(needs / unit)} or more"
    message = f"riido runs under `ulimit {option} {int(has // unit)}`, too low a limit on {what}"
    return Unavailable("resource_limit", message, f"Start it where the hard limit is {wanted}.")


def _threads_of_machine() -> int:
    """A bound on the user's threads that is quick to get."""
    running_of_all = Path("/proc/loadavg").read_text().split()[3]
    return int(running_of_all.partition("/")[2])


def _threads_of_user() -> int:
    users = (0, NOBODY) if os.geteuid() == 0 else (os.getuid(),)
    count = 0
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            threads = os.stat(f"/proc/{name}/task")
            if threads.st_uid in users:
                # That folder has a link for each thread, and two of its own.
                count += threads.st_nlink - 2
    return count


def require_limits(limits: Limits, *, host_programs: bool = False, cpu_seconds_used: float = 0) -> None:
    """Raise `Unavailable` if a hard limit that riido inherited may have failed such a job."""
    # The race detector reserves terabytes.
    addresses = math.inf if host_programs else limits.memory_bytes + _SPARE_ADDRESSES
    for kind, option, what, needs, unit in (
        (resource.RLIMIT_AS, "-v", "address space", addresses, KIB),
        (resource.RLIMIT_DATA, "-d", "memory", addresses, KIB),
        (resource.RLIMIT_FSIZE, "-f", "a file's size", min(limits.scratch_bytes, _LARGEST_FILE), KIB),
        (resource.RLIMIT_NOFILE, "-n", "open files", _DESCRIPTORS, 1),
        (resource.RLIMIT_STACK, "-s", "the stack", _STACK_BYTES if host_programs else MIB, KIB),
    ):
        if _hard(kind) < needs:
            raise _too_low(option, what, _hard(kind), needs, unit)
    # The meter's last look may be a second behind the kernel.
    seconds = _hard(resource.RLIMIT_CPU)
    if seconds < min(cpu_seconds_used, limits.cpu_seconds) + 1:
        raise _too_low("-t", "processor time", seconds, limits.cpu_seconds + 1)
    # This limit counts all of the user's threads, and not only the job's.
    most = _hard(resource.RLIMIT_NPROC)
    if most < _threads_of_machine() + _SPARE_PROCESSES:
        needs = _threads_of_user() + _SPARE_PROCESSES
        if most < needs:
            raise _too_low("-u", "processes", most, needs)


def require_none_since(before: Counters) -> None:
    """Raise `Unavailable` if the kernel has killed or refused a process since then."""
    now = counters()
    if now.memory_kills > before.memory_kills:
        message = "the machine ran out of memory, and the kernel killed a process"
        raise Unavailable("out_of_memory", message, "Give riido more memory, or run less beside it.")
    if now.refused_forks > before.refused_forks:
        message = "riido's control group reached its limit on processes"
        raise Unavailable("resource_limit", message, "Raise its `pids.max`, or the container's limit.")


def require_processor() -> None:
    """Raise `Unavailable` if riido itself gets under half of a processor. Call it once the job has ended.

    A job can make itself wait for a processor, as by lowering its priority, but it cannot do that to riido.
    """

    def seconds_kept_waiting() -> float:
        return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9

    before, started, used = seconds_kept_waiting(), time.monotonic(), time.thread_time()
    while time.monotonic() - started < _PROBE_SECONDS:
        pass
    if seconds_kept_waiting() - before > time.thread_time() - used:
        message = "other programs kept the processors from a job until its time was up"
        raise Unavailable("machine_busy", message, "Try again when the machine has less to do.")
