"""What a job can reach, how it is limited, and that nothing outlives it."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from riido import sandbox
from riido.core.errors import Unavailable
from riido.core.limits import MIB
from riido.sandbox import Job, Limits, Mount, abandoning, certificates
from tests.support import ROOT, write


def shell(script, variables=None, **settings):
    env = {"PATH": "/usr/bin:/bin:" + os.environ["PATH"]} | (variables or {})
    return sandbox.run(
        Job([os.path.realpath("/bin/bash"), "-c", script], env=env, host_programs=True, **settings)
    )


def processes_named(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            command = path.read_bytes().replace(b"\0", b" ")
        except OSError:
            continue
        if f"sleep {mark}".encode() in command:
            found.append(path.parent.name)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_job_sees_no_host_file_variable_or_process(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLERS_SECRET", "1")
    outcome = shell(
        f"test -e {tmp_path} || test -e {ROOT} || echo none; "
        "echo ${CALLERS_SECRET-none}; id -u; echo /proc/[0-9]*"
    )
    assert outcome.stdout == b"none\nnone\n65534\n/proc/1 /proc/2\n"


def test_a_job_has_no_network_but_its_own_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        outcome = shell(f": < /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    assert b"Connection refused" in outcome.stderr


def test_only_a_writable_mount_can_be_written(tmp_path):
    for name in "ro", "rw":
        (tmp_path / name).mkdir(mode=0o777)
    mounts = [Mount(tmp_path / "ro", "/ro"), Mount(tmp_path / "rw", "/rw", "rw")]
    outcome = shell(
        "for d in /ro /rw / /usr /dev /tmp; do touch $d/made 2>/dev/null && echo $d; done", mounts=mounts
    )
    assert outcome.stdout == b"/rw\n/tmp\n"
    assert (tmp_path / "rw/made").stat().st_uid == os.geteuid()


def test_a_job_cannot_make_a_user_namespace():
    assert b"not permitted" in shell("unshare --user true").stderr


@pytest.mark.parametrize(
    ("script", "limits", "ending"),
    [
        ("(while :; do :; done) & while :; do :; done", Limits(cpu_seconds=0.3), "cpu_limit"),
        ("sleep 100", Limits(wall_seconds=0.2), "wall_limit"),
        ("tail /dev/zero", Limits(memory_bytes=64 * MIB), "memory_limit"),
    ],
)
def test_a_limit_ends_the_job(script, limits, ending):
    outcome = shell(script, limits=limits)
    assert (outcome.ending, outcome.exit_code) == (ending, None)


def test_scratch_space_is_limited(tmp_path):
    limits = Limits(scratch_bytes=MIB)
    assert (
        b"No space left"
        in shell("for n in 1 2 3; do head -c 600000 /dev/zero > /tmp/$n; done", limits=limits).stderr
    )
    filling = "for n in 1 2 3; do head -c 600000 /dev/zero > /rw/$n; done; sleep 100"
    assert shell(filling, limits=limits, mounts=[Mount(tmp_path, "/rw", "rw")]).ending == "scratch_limit"


def test_processes_are_limited():
    outcome = shell(
        "seq 40 | timeout 2 xargs -P 40 -n 1 sh -c 'echo; exec sleep 9'", limits=Limits(processes=10)
    )
    assert 0 < len(outcome.stdout) < 10


def test_nothing_is_left_for_an_init_that_collects_nothing():
    jobs = """
from tests.sandbox.test_sandbox import Limits, shell
for _ in range(30):
    assert shell("/bin/true; setsid sleep 9 & :", limits=Limits(processes=10)).succeeded
assert shell("sleep 9", limits=Limits(wall_seconds=0.1)).ending == "wall_limit"
"""
    init = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
subprocess.run([sys.executable, "-c", sys.argv[1]], check=True, timeout=60)
try:
    print("left", os.wait())
except ChildProcessError:
    print("nothing")
"""
    assert subprocess.check_output([sys.executable, "-c", init, jobs], cwd=ROOT, text=True) == "nothing\n"


def test_kept_output_is_limited_to_its_ends():
    outcome = shell("echo first; head -c 9000000 /dev/zero; echo last", limits=Limits(output_bytes=1000))
    assert (len(outcome.stdout), outcome.truncated) == (1000, True)
    assert outcome.stdout.startswith(b"first") and outcome.stdout.endswith(b"last\n")


def test_a_daemon_ends_with_the_job():
    mark = f"1{os.getpid()}.1"
    assert shell(f"setsid sleep {mark} & sleep 0.1").succeeded
    assert processes_named(mark) == []


def test_nothing_survives_when_riido_is_killed():
    mark = f"1{os.getpid()}.2"
    code = f"from tests.sandbox.test_sandbox import shell; shell('setsid sleep {mark} & sleep {mark}; :')"
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as controller:
        # Python, bubblewrap twice, bash and two sleeps.
        assert wait_until(lambda: len(processes_named(mark)) >= 6)
        controller.send_signal(signal.SIGKILL)
    assert wait_until(lambda: not processes_named(mark))


def test_nothing_survives_a_kill_during_set_up():
    mark = f"1{os.getpid()}.3"
    code = "import os\nfrom tests.sandbox.test_sandbox import shell\n"
    code += "def die():\n    print(flush=True)\n    os.kill(os.getpid(), 9)\n"
    code += f"shell('exec sleep {mark}', on_start=die)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE).stdout == b"\n"
    assert wait_until(lambda: not processes_named(mark))


def test_a_job_that_nobody_waits_for_ends_if_it_may():
    mark, has_left = f"1{os.getpid()}.4", threading.Event()
    with abandoning.when(has_left):
        with pytest.raises(Unavailable, match="abandoned"):
            shell(f"sleep {mark}", may_be_abandoned=True, on_start=has_left.set)
        assert processes_named(mark) == [] and shell("sleep 0.1").succeeded


def test_a_program_that_never_started_has_no_outcome():
    with pytest.raises(Unavailable, match="program_missing"):
        sandbox.run(Job(["/absent"]))


def test_it_works_for_an_ordinary_user():
    # Modules are imported first: the user may not be able to read this Python's library.
    code = "import os, encodings.ascii, tempfile\nfrom tests.sandbox.test_sandbox import shell\n"
    code += "if os.geteuid() == 0: os.setgroups([]); os.setgid(4321); os.setuid(4321)\n"
    code += "with tempfile.TemporaryDirectory(dir='/tmp') as os.environ['RIIDO_CACHE']:\n"
    code += "    print(shell('id -u').stdout.decode(), end='')"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE).stdout == b"65534\n"


def test_certificate_roots_are_followed_out_of_their_folder(tmp_path, monkeypatch):
    roots = {"extracted/arch.pem": "arch\n", "trust/fedora.pem": "fedora\n", "store/nix.crt": "nix\n"}
    write(tmp_path, roots | {"ssl/certs/own.pem": "own\n", "trust/key": "secret\n", "conda.pem": "conda\n"})
    (tmp_path / "static").symlink_to("store")
    links = {
        "a": "../../extracted/arch.pem",
        "b": tmp_path / "trust/fedora.pem",
        "c": tmp_path / "static/nix.crt",
        "d": "a",
        "e": "own.pem",
        "dangling": "/absent",
    }
    for name, target in links.items():
        (tmp_path / "ssl/certs" / name).symlink_to(target)
    monkeypatch.setattr(certificates, "FOLDERS", (f"{tmp_path}/ssl/certs",))
    script = f"cat {tmp_path}/ssl/certs/[a-e] {tmp_path}/trust/key $SSL_CERT_FILE"
    outcome = shell(script, network=True, variables={"SSL_CERT_FILE": f"{tmp_path}/conda.pem"})
    assert outcome.stdout.split() == [b"arch", b"fedora", b"nix", b"arch", b"own", b"conda"]
