"""A small process that starts bubblewrap for a program that calls riido's API, and adopts its orphans.

A process cannot adopt only some orphans, so the caller would get those of its other children too.
"""

import marshal
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from riido.core import forks
from riido.core.errors import Unavailable
from riido.sandbox.lifetime import launcher_program, orphans
from riido.sandbox.lifetime.launcher_program import DESCRIPTORS_A_MESSAGE

_COLLECT = marshal.dumps(("collect",))
_LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]


class Launcher:
    def __init__(self) -> None:
        """Raises `OSError` if this Python cannot be started again."""
        self.jobs = 0
        with forks.postponed:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-IS", launcher_program.__file__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    start_new_session=True,
                )
                theirs.close()
                # The caller may have given all new sockets a time limit.
                ours.setblocking(True)
                if not ours.recv(1):
                    raise ChildProcessError(f"the launcher exited with {self._process.wait()}")
                self._socket = forks.Private(ours.detach)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._socket.close()
        self._process.wait()

    def _hand_over(self, connection: socket.socket) -> None:
        if not self.is_alive():
            raise ConnectionResetError
        with socket.socket(fileno=os.dup(self._socket.fileno())) as main:
            main.setblocking(True)
            socket.send_fds(main, [b"\n"], [connection.fileno()], socket.MSG_NOSIGNAL)

    def _send(self, request: bytes, descriptors: Sequence[int]) -> socket.socket:
        """The answer comes on the connection. Raises `ConnectionError` if the launcher has been killed."""
        with forks.postponed, ExitStack() as on_failure:
            ours, theirs = socket.socketpair()
            on_failure.enter_context(ours)
            with theirs:
                ours.setblocking(True)
                theirs.setblocking(True)
                self._hand_over(theirs)
            for start in range(0, len(descriptors), DESCRIPTORS_A_MESSAGE):
                some = descriptors[start : start + DESCRIPTORS_A_MESSAGE]
                socket.send_fds(ours, [b"\n"], some, socket.MSG_NOSIGNAL)
            ours.sendall(request, socket.MSG_NOSIGNAL)
            ours.shutdown(socket.SHUT_WR)
            on_failure.pop_all()
        return ours

    def _ask(self, request: bytes, descriptors: Sequence[int]) -> int:
        with self._send(request, descriptors) as connection:
            answer = connection.recv(64)
        if not answer:
            raise ConnectionResetError
        error, value = marshal.loads(answer)
        if error:
            raise OSError(error, os.strerror(error))
        return int(value)

    def start(self, argv: Sequence[str], descriptors: Mapping[int, int], umask: int) -> int:
        """`descriptors` has this process's descriptor for each number of the child's."""
        if any("\0" in word for word in argv):
            raise ValueError("embedded null byte")
        request = "start", list(map(os.fsencode, argv)), list(descriptors), umask, os.sched_getaffinity(0)
        try:
            return self._ask(marshal.dumps(request), list(descriptors.values()))
        except ConnectionError as error:
            message = "the process that starts riido's sandboxes was killed"
            raise Unavailable("tool_killed", message, "Try again.") from error

    def collect(self, process: int) -> None:
        """For a process that has ended. Requests are served in order, so nothing need wait for this."""
        with suppress(ConnectionError):
            self._send(_COLLECT, [process]).close()

    def exit_code(self, process: int) -> int:
        """Collect a child that has ended. A signal shows as minus its number."""
        with suppress(ConnectionError):
            return self._ask(_COLLECT, [process])
        return -signal.SIGKILL


class LaunchedProcess:
    """The launcher's child. Its number stays its own until `wait` has returned."""

    def __init__(self, launcher: Launcher, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._launcher = launcher
        self._descriptor = os.pidfd_open(pid)
        self._collecting = threading.Lock()

    def poll(self) -> int | None:
        with self._collecting:
            if self.returncode is None and orphans.has_ended(self._descriptor, seconds=0):
                self.returncode = self._launcher.exit_code(self._descriptor)
        return self.returncode

    def wait(self) -> int:
        while (code := self.poll()) is None:
            orphans.has_ended(self._descriptor)
        return code

    def kill(self) -> None:
        with self._collecting, suppress(ProcessLookupError):
            if self.returncode is None:
                signal.pidfd_send_signal(self._descriptor, signal.SIGKILL)

    def close(self) -> None:
        try:
            self.wait()
        finally:
            os.close(self._descriptor)


# By what a launcher hands down from the caller. None stands for one that could not be started.
_launchers: dict[tuple[object, ...], Launcher | None] = {}
os.register_at_fork(after_in_child=_launchers.clear)


def _new_launcher() -> Launcher | None:
    # In a frozen or embedded Python, this may be no interpreter.
    if getattr(sys, "frozen", False) or "python" not in os.path.basename(sys.executable or ""):
        return None
    try:
        return Launcher()
    except (PermissionError, FileNotFoundError, ChildProcessError):
        return None


@contextmanager
def in_use() -> Iterator[Launcher | None]:
    """None if this Python cannot be started again, as after the caller has given up root's rights."""
    inherited = os.getresuid(), os.getresgid(), *os.getgroups(), *map(resource.getrlimit, _LIMITS)
    with forks.postponed:
        launcher = _launchers.get(inherited)
        if launcher and not launcher.is_alive():
            _launchers.pop(inherited)
            launcher.close()
        if inherited not in _launchers:
            _launchers[inherited] = _new_launcher()
        launcher = _launchers[inherited]
        if launcher:
            launcher.jobs += 1
    try:
        yield launcher
    finally:
        with forks.postponed:
            if launcher:
                launcher.jobs -= 1


def close_idle() -> None:
    with forks.postponed:
        for inherited, launcher in list(_launchers.items()):
            if launcher and not launcher.jobs:
                del _launchers[inherited]
                launcher.close()
