"""The limits cover every process of a job, however it was started, and with or without /proc."""

import os
import sys

import pytest

from riido import sandbox
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.sandbox import Job, Limits, Mount, installation
from riido.sandbox.metering import processes
from tests.sandbox import containers
from tests.sandbox.test_sandbox import shell

SPIN = "while :; do :; done"
# Were a process missed, the job would end at its wall limit.
LITTLE_TIME = Limits(cpu_seconds=0.2, wall_seconds=10)
LITTLE_MEMORY = Limits(memory_bytes=64 * MIB, wall_seconds=10)


def python(code, limits):
    mounts = [] if sys.base_prefix.startswith("/usr") else [Mount(sys.base_prefix, sys.base_prefix)]
    argv = [os.path.realpath(sys.executable), "-ISc", code]
    return sandbox.run(Job(argv, mounts, limits=limits, host_programs=True))


@pytest.fixture(params=["lists of children", "no such lists"])
def kernel(request, monkeypatch):
    if request.param == "no such lists":
        monkeypatch.setattr(processes, "CHILDREN", "/proc/absent")


def test_a_daemon_counts(kernel):
    assert shell(f"(setsid sh -c '({SPIN}) &' &); sleep 99", limits=LITTLE_TIME).ending == "cpu_limit"
    assert shell("(setsid tail /dev/zero &); sleep 99", limits=LITTLE_MEMORY).ending == "memory_limit"


def test_the_child_of_a_thread_counts(kernel):
    code = "import os, threading\nthreading.Thread(target=os.system, args=['tail /dev/zero']).start()"
    assert python(code, LITTLE_MEMORY).ending == "memory_limit"


def test_memory_counts_after_the_first_thread_has_ended():
    code = """
import ctypes, threading, time
def fill():
    time.sleep(0.2)
    kept = b"x" * (100 << 20)
    time.sleep(99)
threading.Thread(target=fill).start()
ctypes.CDLL(None).pthread_exit(None)
"""
    assert python(code, LITTLE_MEMORY).ending == "memory_limit"


def test_children_that_nobody_waits_for_count():
    code = """
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while os.fork():
    time.sleep(0.2)
while time.process_time() < 0.1:
    pass
"""
    assert python(code, Limits(cpu_seconds=0.5, wall_seconds=10)).ending == "cpu_limit"


def test_no_other_process_of_the_machine_is_looked_at(monkeypatch):
    listed = []
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    assert shell("sleep 0.3").succeeded
    assert any(path.endswith("/task") for path in listed) and "/proc" not in listed


def test_the_limits_hold_without_proc():
    code = """
from tests.sandbox.test_metering import *
print(shell(f"(setsid sh -c '{SPIN}' &); sleep 99", limits=LITTLE_TIME).ending)
print(shell("(tail /dev/zero &); sleep 99", limits=LITTLE_MEMORY).ending)
print(shell("sleep 99", limits=Limits(wall_seconds=0.1)).ending)
"""
    assert containers.printed(code).split() == ["cpu_limit", "memory_limit", "wall_limit"]


def test_no_job_runs_under_the_proc_of_another_namespace(monkeypatch):
    monkeypatch.setattr(os, "getpid", lambda: 0)
    with pytest.raises(Unavailable, match="cannot hold a sandbox to its limits"):
        shell("true")


def test_a_folder_that_bubblewrap_cannot_size_is_metered(monkeypatch):
    monkeypatch.setattr(installation, "limits_folders", lambda: False)
    limits = Limits(scratch_bytes=MIB, wall_seconds=10)
    fill = "for name in {}; do head -c 600000 /dev/zero > $name; done; sleep {}"
    assert shell(fill.format("/tmp/a /dev/shm/a", 0.2), limits=limits).succeeded
    assert shell(fill.format("/own/a /own/b", 99), limits=limits, scratch=["/own"]).ending == "scratch_limit"
