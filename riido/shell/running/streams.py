"""Connect a command to this process's own standard streams.

It gets only pipes. With the descriptor of a file or a terminal, it could read that or change it.
"""

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from riido.core.system.threads import in_background

_INPUT, _OUTPUT, _ERRORS = 0, 1, 2
_CHUNK = 1 << 16


def _wait(descriptor: int, event: int) -> None:
    """The caller may have left its streams non-blocking."""
    waiting = select.poll()
    waiting.register(descriptor, event)
    waiting.poll()


def _copy(source: int, target: int) -> None:
    while True:
        _wait(source, select.POLLIN)
        data = os.read(source, _CHUNK)
        if not data:
            return
        while data:
            _wait(target, select.POLLOUT)
            with suppress(BlockingIOError):
                data = data[os.write(target, data) :]


def _feed(pipe: int) -> None:
    """The command need not read it all, and input that cannot be read is at its end."""
    # To read a terminal from the background is then an error, and does not stop riido.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(OSError):
        _copy(_INPUT, pipe)
    os.close(pipe)


def _drain(pipe: int, target: int) -> None:
    """If the reader has left, the command's next write finds its own pipe broken."""
    try:
        with suppress(BrokenPipeError):
            _copy(pipe, target)
    finally:
        os.close(pipe)


def _pipe() -> tuple[int, int]:
    reader, writer = os.pipe()
    # Under root the command is not its owner, and could not open /dev/stdout by name.
    os.fchmod(reader, 0o666)
    return reader, writer


def _input() -> int:
    """The caller's own pipe keeps what the command does not read."""
    if os.readlink(f"/proc/self/fd/{_INPUT}").startswith("pipe:"):
        with suppress(PermissionError):
            os.fchmod(_INPUT, 0o644)
        return os.dup(_INPUT)
    reader, writer = _pipe()
    # Nobody waits for it, since the input may never end.
    threading.Thread(target=_feed, args=[writer], daemon=True).start()
    return reader


def _output(stack: ExitStack, target: int) -> int:
    reader, writer = _pipe()
    stack.enter_context(in_background(partial(_drain, reader, target)))
    stack.callback(os.close, writer)
    return writer


@contextmanager
def passed_through(*, with_output: bool) -> Iterator[dict[int, int]]:
    """Yield descriptors for a command's streams. Leaving the block waits until its output is written."""
    with ExitStack() as stack:
        streams = {}
        # If it was closed when riido started, its number now belongs to some file of riido's own.
        if sys.stdin is not None:
            streams[_INPUT] = _input()
            stack.callback(os.close, streams[_INPUT])
        if with_output and sys.stdout is not None:
            streams[_OUTPUT] = _output(stack, _OUTPUT)
        if with_output and sys.stderr is not None:
            # After `2>&1`, one pipe keeps the lines of both in their order.
            is_joined = _OUTPUT in streams and os.path.sameopenfile(_OUTPUT, _ERRORS)
            streams[_ERRORS] = streams[_OUTPUT] if is_joined else _output(stack, _ERRORS)
        yield streams
