"""A program that calls riido keeps its process as it was, and nothing of riido's piles up anywhere."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from riido.core import files
from riido.core.system.threads import in_background, in_order
from riido.golang import toolbox
from tests.sandbox.test_sandbox import shell
from tests.support import ROOT

PRELUDE = """
import ctypes, os, resource, signal, subprocess, sys, time
from pathlib import Path
from riido.golang import toolbox
from tests.sandbox.test_caller import children
from tests.sandbox.test_sandbox import Limits, shell, wait_until

def state():
    is_subreaper = ctypes.c_int()
    ctypes.CDLL(None).prctl(37, ctypes.byref(is_subreaper), 0, 0, 0)  # PR_GET_CHILD_SUBREAPER
    lines = Path("/proc/self/status").read_text().splitlines()
    signals = [line for line in lines if line.startswith(("Umask", "SigBlk", "SigIgn"))]
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    limits = Path("/proc/self/limits").read_text()
    return is_subreaper.value, signals, handlers, limits, dict(os.environ), os.getcwd()
"""


def children(pid="self"):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def in_new_process(code, *arguments, under=()):
    argv = [*under, sys.executable, "-c", PRELUDE + code, *map(str, arguments)]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_verdict_leaves_its_caller_as_it_was(twice):
    code = """
from riido.api import Verifier
from riido.sandbox import turns
resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
before = state()
turns.allow_descriptors()
task = Path(sys.argv[1])
print(Verifier(task).verify((task / "reference.patch").read_bytes()).status)
assert state() == before and children()
toolbox.close_idle()
assert children() == []
assert not [name for name in Path("/proc/self/fd").iterdir() if "user:" in os.path.realpath(name)]
assert shell("true").succeeded
"""
    assert in_new_process(code, twice.folder) == "accepted\n"


def test_another_programs_orphan_never_comes_to_the_caller():
    code = """
def make_orphan():
    pid = subprocess.check_output("sleep 9 >/dev/null & echo $!", shell=True)
    print(int(pid) in children())
    os.kill(int(pid), 9)

assert shell("true", on_start=make_orphan).succeeded
make_orphan()
"""
    assert in_new_process(code) == "False\nFalse\n"


@pytest.mark.parametrize("start", ["", "from riido.core.system import ownership; ownership.claim()"])
def test_no_zombie_is_left_when_riido_is_the_first_process(start):
    code = f"""
{start}
assert os.getpid() == 1
for _ in range(5):
    assert shell("setsid sleep 9 & :").succeeded
assert shell("sleep 9", limits=Limits(wall_seconds=0.1)).ending == "wall_limit"
assert wait_until(lambda: not any(b") Z " in path.read_bytes() for path in Path("/proc").glob("[0-9]*/stat")))
toolbox.close_idle()
print([path.name for path in Path("/proc").glob("[0-9]*")])
"""
    mapping = [] if os.geteuid() == 0 else ["--map-root-user"]
    assert in_new_process(code, under=["unshare", *mapping, "--pid", "--fork", "--mount-proc"]) == "['1']\n"


def test_a_job_fails_as_killed_if_the_launcher_is_and_the_next_one_runs():
    code = """
def kill_launcher():
    for pid in children():
        if b"launcher_program" in Path(f"/proc/{pid}/cmdline").read_bytes():
            os.kill(pid, 9)

print(shell("sleep 0.1", on_start=kill_launcher).ending, shell("exit 7").exit_code)
"""
    assert in_new_process(code) == "killed 7\n"


def test_a_job_starts_with_the_callers_present_limits_and_none_of_its_signals():
    code = """
signal.signal(signal.SIGHUP, signal.SIG_IGN)
shell("true")
resource.setrlimit(resource.RLIMIT_NOFILE, (1000, 1000))
print(shell("ulimit -n; trap -p HUP; umask", umask=0o027).stdout.decode(), end="")
"""
    assert in_new_process(code) == "1000\n0027\n"


def test_hundreds_of_descriptors_arrive_under_their_numbers():
    given = {f"/files/{number}": b"%d\n" % number for number in range(300)}
    with files.in_memory(b"passed\n") as descriptor:
        outcome = shell(f"cat /files/{{0..299}} - <&{descriptor}", files=given, pass_fds=[descriptor])
    assert outcome.stdout == b"".join(given.values()) + b"passed\n"


def test_closing_what_idles_spares_the_jobs_of_other_threads():
    def jobs():
        return list(in_order(lambda number: shell(f"exit {number}").exit_code, range(20), 3))

    with in_background(jobs) as working:
        while not working.done():
            toolbox.close_idle()
            time.sleep(0.002)
    assert working.result() == list(range(20))
