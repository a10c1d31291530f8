"""Do a piece of work in a process of its own, since a thread cannot be stopped."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple

from riido.core import forks
from riido.core.errors import RiidoError, Unavailable
from riido.core.progress import STAGES
from riido.core.system import ownership
from riido.sandbox.lifetime import watchdog

_PROGRAM = "from riido.authoring.worker import serve; serve()"
_SECONDS_BETWEEN_LOOKS = 0.25
# For a worker to clear its scratch folders away, and then for its sandboxes to be ended.
_GRACE_SECONDS = 5


class _Logged(NamedTuple):
    logger: str
    text: str


class _Ended(NamedTuple):
    error: BaseException | None


class _Sender(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        self._sending = threading.Lock()

    def send(self, message: _Logged | _Ended) -> None:
        # If the parent has gone, its watchdog is about to end this process.
        with self._sending, suppress(OSError):
            self._connection.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(_Logged(record.name, record.getMessage()))


def serve() -> None:
    """The worker's side."""
    ownership.claim()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    connection = Connection(int(sys.argv[1]))
    sender = _Sender(connection)
    log = logging.getLogger("riido")
    log.addHandler(sender)
    STAGES.setLevel(logging.DEBUG)
    try:
        work, level = connection.recv()
        log.setLevel(level)
        work()
    except KeyboardInterrupt:
        # Python would wait for threads that are still at work.
        os._exit(1)
    except (RiidoError, OSError, MemoryError) as error:
        sender.send(_Ended(error))
    except Exception:
        fault = Unavailable("internal_error", traceback.format_exc().strip(), "This is a fault in riido.")
        sender.send(_Ended(fault))
    else:
        sender.send(_Ended(None))


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    # It must load the same riido as this process, and none that lies in the working directory.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with forks.postponed:
        ours, theirs = Pipe()
        with closing(theirs):
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno())],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
    return child, ours


def _follow(connection: Connection, watch: Callable[[str], None]) -> _Ended:
    stage = "starting"
    while True:
        if connection.poll(_SECONDS_BETWEEN_LOOKS):
            message = connection.recv()
            if isinstance(message, _Ended):
                return message
            logging.getLogger(message.logger).debug("%s", message.text)
            if message.logger == STAGES.name:
                stage = message.text
        watch(stage)


def _await_closing(connection: Connection) -> None:
    """The worker's watchdog inherits the connection, and closes it once it has ended the sandboxes."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(EOFError, OSError):
        while connection.poll(max(0, deadline - time.monotonic())):
            connection.recv_bytes()


def run(work: Callable[[], object], watch: Callable[[str], None]) -> None:
    """`work` is pickled, and its error is raised here.

    `watch` is given the work's stage several times a second. If it raises, the work is stopped, with all
    that it started.
    """
    child, connection = _start()
    with child, closing(connection), watchdog.watching(-child.pid):
        try:
            connection.send((work, logging.getLogger("riido").getEffectiveLevel()))
            ended = _follow(connection, watch)
        except (EOFError, ConnectionError) as error:
            message = "the process that did the work was killed"
            raise Unavailable("tool_killed", message, "Check the machine's memory, and try again.") from error
        except BaseException:
            os.killpg(child.pid, signal.SIGTERM)
            raise
        finally:
            _await_closing(connection)
            os.killpg(child.pid, signal.SIGKILL)
            _await_closing(connection)
    if ended.error:
        raise ended.error
