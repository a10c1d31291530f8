"""The launcher's own side (see launcher.py). It runs as a script, with Python's library alone.

Each message on its standard input brings a connection, which holds one request and takes one answer.
"""

import ctypes
import errno
import marshal
import os
import signal
import socket
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
# The kernel passes no more than 253 in one message.
DESCRIPTORS_A_MESSAGE = 200


def _receive(connection: socket.socket, received: list[int]) -> bytes:
    """The descriptors come first, each group with one byte that means nothing."""
    request = b""
    while True:
        data, descriptors, flags, _ = socket.recv_fds(connection, 1 << 16, DESCRIPTORS_A_MESSAGE)
        received += descriptors
        if flags & socket.MSG_CTRUNC:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        if not data:
            return request
        request += data[1:] if descriptors else data


def _start(received: list[int], argv: list[bytes], numbers: list[int], umask: int, cpus: set[int]) -> int:
    """The child gets each descriptor under its number."""
    moves = []
    taken = set(numbers)
    for descriptor, number in zip(list(received), numbers, strict=True):
        os.set_inheritable(descriptor, False)
        source = descriptor
        # One move must not overwrite what a later one needs.
        while source in taken:
            source = os.dup(descriptor)
            received.append(source)
        moves.append((os.POSIX_SPAWN_DUP2, source, number))
    os.umask(umask)
    os.sched_setaffinity(0, cpus)
    signals = signal.valid_signals()
    return os.posix_spawn(
        argv[0], argv, {}, file_actions=moves, setsid=True, setsigdef=signals, setsigmask=()
    )


def _collect(process: int) -> int:
    """Its exit code, or minus its signal. The process has ended."""
    ended = os.waitid(os.P_PIDFD, process, os.WEXITED)
    assert ended
    return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status


def _answer(connection: socket.socket) -> None:
    received: list[int] = []
    try:
        kind, *arguments = marshal.loads(_receive(connection, received))
        answer = 0, _start(received, *arguments) if kind == "start" else _collect(*received)
    except OSError as error:
        answer = error.errno or errno.EIO, 0
    finally:
        for descriptor in received:
            os.close(descriptor)
    connection.sendall(marshal.dumps(answer))


def _serve() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    caller = socket.socket(fileno=0)
    with suppress(ConnectionError):
        caller.send(b"\n")
        while connections := socket.recv_fds(caller, 1, 1)[1]:
            os.set_inheritable(connections[0], False)
            # A thread that is interrupted leaves half a request, or takes no answer.
            with socket.socket(fileno=connections[0]) as connection, suppress(EOFError, ConnectionError):
                _answer(connection)
    # If the caller was killed, its watchdog is now ending the sandboxes.
    with suppress(ChildProcessError):
        while True:
            os.wait()


if __name__ == "__main__":
    _serve()
