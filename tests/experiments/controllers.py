"""Start `riido experiment run`, and watch it from outside."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

COUNTS = ("reservations", "start_markers", "terminal_receipts", "launch_state_unknown", "stopped")


def counts(status):
    return tuple(status[name] for name in COUNTS)


def start(lab, *args, env=None, stderr=subprocess.PIPE):
    argv = [sys.executable, "-m", "riido", "experiment", "run", "plan", "--ledger", "ledger", "--json", *args]
    pipes = {"stdout": subprocess.PIPE, "stderr": stderr}
    environment = os.environ | lab.env | (env or {})
    return subprocess.Popen(argv, cwd=lab.folder, env=environment, start_new_session=True, **pipes)


def running(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == f"sleep\0{marker}\0".encode():
                found.append(path)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def wake(marker):
    for path in running(marker):
        os.kill(int(path.parent.name), signal.SIGTERM)
