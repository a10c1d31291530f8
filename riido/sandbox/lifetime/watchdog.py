"""End every sandbox when riido ends, however it ends.

bubblewrap's --die-with-parent follows a thread, and misses a parent that dies during set-up. So one
shell, in a session of its own, is told who is running, and kills them when its input closes.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from riido.core import forks
from riido.sandbox.lifetime import orphans

_SCRIPT = 'while read -r line; do running=$line; done; for each in $running; do kill -s KILL -- "$each"; done'


class _Watchdog:
    def __init__(self) -> None:
        self.running: set[int] = set()
        self.pipe: int | None = None
        self.process = -1

    def _start(self) -> int:
        reader, writer = os.pipe()
        streams = [
            (os.POSIX_SPAWN_DUP2, reader, 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
        pid = os.posix_spawn(
            "/bin/sh", ["sh", "-c", _SCRIPT], {}, file_actions=streams, setsid=True, setsigmask=stops
        )
        self.process = os.pidfd_open(pid)
        os.close(reader)
        return writer

    def stop(self) -> None:
        if self.pipe is not None:
            orphans.end(self.process)
            orphans.collect(self.process)
            os.close(self.process)
            os.close(self.pipe)
            self.pipe = None

    def toggle(self, target: int) -> None:
        """Start or stop watching it, and give the shell the whole new list."""
        with forks.postponed:
            self.running ^= {target}
            line = " ".join(map(str, self.running)).encode() + b"\n"
            if self.pipe is None:
                self.pipe = self._start()
            try:
                os.write(self.pipe, line)
            except BrokenPipeError:
                self.stop()
                self.pipe = self._start()
                os.write(self.pipe, line)


_watchdog = _Watchdog()


def _forget_parent() -> None:
    global _watchdog
    if _watchdog.pipe is not None:
        os.close(_watchdog.pipe)
        os.close(_watchdog.process)
    _watchdog = _Watchdog()


os.register_at_fork(after_in_child=_forget_parent)


def stop_if_idle() -> None:
    with forks.postponed:
        if not _watchdog.running:
            _watchdog.stop()


@contextmanager
def watching(target: int) -> Iterator[None]:
    """`target` is a process, or if negative a process group."""
    watchdog = _watchdog
    watchdog.toggle(target)
    try:
        yield
    finally:
        # A forked child gets here when it drops what it inherited.
        if watchdog is _watchdog:
            watchdog.toggle(target)
