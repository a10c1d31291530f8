"""Start bubblewrap below a process that will collect what it leaves behind."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from io import FileIO
from typing import NamedTuple, Protocol

from riido.core import forks
from riido.core.system import ownership
from riido.sandbox.lifetime import orphans

_LAUNCHER_MODULE = "riido.sandbox.lifetime.launcher"


class Process(Protocol):
    """The part of `subprocess.Popen` that a sandbox needs."""

    pid: int

    @property
    def returncode(self) -> int | None: ...
    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


class Command(NamedTuple):
    argv: Sequence[str]
    # Its standard input, output and error.
    streams: tuple[int, int, int]
    # These keep their numbers.
    inherited: Sequence[int]
    umask: int


class Parent(NamedTuple):
    # The stack that it is given waits for the process.
    start: Callable[[ExitStack, Command], Process]
    # Takes the descriptor of an orphan that has ended.
    collect: Callable[[int], None]


def _start_here(stack: ExitStack, command: Command) -> Process:
    stdin, stdout, stderr = command.streams
    with forks.postponed:
        process = subprocess.Popen(
            command.argv,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=command.inherited,
            env={},
            cwd="/",
            umask=command.umask,
            start_new_session=True,
        )
    stack.callback(process.wait)
    return process


_THIS_PROCESS = Parent(_start_here, orphans.collect)


def parent(stack: ExitStack) -> Parent:
    """It serves until `stack` closes. Each process starts in a session of its own, with no variables."""
    if ownership.is_claimed():
        orphans.adopt()
        return _THIS_PROCESS
    # The command line has no use for it, or for the sockets that it loads.
    from riido.sandbox.lifetime import launcher as launchers  # noqa: PLC0415

    launcher = stack.enter_context(launchers.in_use())
    if launcher is None:
        # The orphans then go to init, as any program's do.
        return _THIS_PROCESS

    def start(waiting: ExitStack, command: Command) -> Process:
        descriptors = dict(enumerate(command.streams)) | {number: number for number in command.inherited}
        if command.streams[0] == subprocess.DEVNULL:
            descriptors[0] = waiting.enter_context(FileIO(os.devnull, "r+")).fileno()
        pid = launcher.start(command.argv, descriptors, command.umask)
        process = launchers.LaunchedProcess(launcher, pid)
        waiting.callback(process.close)
        return process

    return Parent(start, launcher.collect)


def close_idle() -> None:
    if launchers := sys.modules.get(_LAUNCHER_MODULE):
        launchers.close_idle()
