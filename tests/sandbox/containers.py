"""A machine that refuses what Podman's defaults do: a new /proc, and a host name."""

import errno
import os
import struct
import subprocess
import sys

from riido.core import files
from tests.support import ROOT

HOST_NAME = "a-hosts-own-name"
_SETHOSTNAME = {"x86_64": 170, "aarch64": 161}[os.uname().machine]
# In classic BPF: load the call's number, fail that one call, and allow the rest.
_STEPS = [
    (0x20, 0, 0, 0),
    (0x15, 0, 1, _SETHOSTNAME),
    (6, 0, 0, 0x50000 | errno.EPERM),
    (6, 0, 0, 0x7FFF0000),
]
NO_HOST_NAME = b"".join(struct.pack("=HBBI", *step) for step in _STEPS)


def python(*arguments, call_filter=NO_HOST_NAME, covers_proc=True):
    argv = ["bwrap", "--dev-bind", "/", "/", "--unshare-uts", "--hostname", HOST_NAME]
    if covers_proc:
        argv += ["--ro-bind", "/dev/null", "/proc/uptime"]
    with files.in_memory(call_filter) as descriptor:
        argv += ["--seccomp", str(descriptor), sys.executable, *map(str, arguments)]
        return subprocess.run(argv, cwd=ROOT, pass_fds=[descriptor], capture_output=True, text=True)


def printed(code, *arguments, **machine):
    done = python("-c", code, *arguments, **machine)
    assert done.returncode == 0, done.stderr
    return done.stdout
