"""Run Python as if on another system: `python pretend.py darwin|win32 CODE ARGUMENTS...`.

This is a simulation. It takes away what Python's manual says that the system lacks, and keeps Linux's kernel.
"""

import errno
import importlib
import os
import sys
import sysconfig

LINUX_ONLY = {
    "os": [
        *("sched_getaffinity", "sched_setaffinity", "memfd_create", "MFD_CLOEXEC", "MFD_ALLOW_SEALING"),
        *("pidfd_open", "P_PIDFD", "waitid", "O_PATH", "pipe2", "fdatasync", "posix_fadvise"),
        *("copy_file_range", "eventfd", "getxattr", "listxattr", "getresuid", "unshare", "setns", "splice"),
    ],
    "fcntl": ["F_OFD_SETLK", "F_OFD_SETLKW", "F_OFD_GETLK", "F_ADD_SEALS", "F_SEAL_WRITE", "F_SETPIPE_SZ"],
    "resource": ["prlimit"],
    "select": ["epoll"],
    "signal": ["pidfd_send_signal", "sigtimedwait"],
}
UNIX_ONLY = ["fork", "register_at_fork", "uname", "sysconf", "geteuid", "getuid", "killpg", "fchmod", "pread"]


def _refuse_linuxs_files(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(("/proc", "/sys")):
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", arguments[0])


def pretend(system):
    # These choose their own parts by the system, as they load.
    for library in "asyncio", "ctypes", "multiprocessing.connection", "urllib.request", "uuid", "zoneinfo":
        importlib.import_module(library)
    sysconfig.get_config_vars()
    selectors = importlib.import_module("selectors")
    selectors.DefaultSelector = selectors.SelectSelector
    for module, names in LINUX_ONLY.items():
        for name in names:
            vars(importlib.import_module(module)).pop(name, None)
    if system == "win32":
        for name in UNIX_ONLY:
            delattr(os, name)
        sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
    else:
        os.uname = lambda: os.uname_result(("Darwin", "mac", "24.0.0", "", "arm64"))
    sys.platform = system
    sys.addaudithook(_refuse_linuxs_files)


if __name__ == "__main__":
    _, system, code, *sys.argv[1:] = sys.argv
    pretend(system)
    exec(code)
