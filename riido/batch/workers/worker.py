"""A worker process. Its argument is the descriptor of its socket, and it ends when that closes."""

import gc
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue

from riido.batch.workers import messages
from riido.batch.workers.candidates import Assignment
from riido.batch.workers.threads import verify_each
from riido.core.shipped import code_digest


class _Controller:
    """As the worker's threads see it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        # None says that there are no more.
        self.received: SimpleQueue[Assignment | None] = SimpleQueue()

    def send(self, message: object) -> None:
        # If the controller is gone, the main thread finds that too, and ends the process.
        with self._sending, suppress(OSError):
            self._connection.send(message)

    def assignments(self) -> Iterator[Assignment]:
        while True:
            self.send(messages.Ready())
            assignment = self.received.get()
            if assignment is None:
                return
            yield assignment


class _LogForwarder(logging.Handler):
    def __init__(self, controller: _Controller) -> None:
        super().__init__()
        self._controller = controller

    def emit(self, record: logging.LogRecord) -> None:
        self._controller.send(messages.Logged(record.name, record.levelno, record.getMessage()))


def _work(controller: _Controller, start: messages.Start) -> None:
    try:
        if code_digest() != start.code_digest:
            controller.send(messages.Crashed("riido's files have changed since the batch began"))
            return
        for number, outcome in verify_each(
            controller.assignments(), start.settings, start.jobs, start.places
        ):
            controller.send(messages.Finished(number, outcome))
    except BaseException as error:
        controller.send(messages.Crashed(repr(error)))


def _serve(connection: Connection) -> None:
    """The main thread only listens, so that the controller's end is noticed at once."""
    start: messages.Start = connection.recv()
    controller = _Controller(connection)
    log = logging.getLogger("riido")
    log.setLevel(start.log_level)
    log.addHandler(_LogForwarder(controller))
    threading.Thread(target=partial(_work, controller, start), daemon=True).start()
    while True:
        controller.received.put(connection.recv())


if __name__ == "__main__":
    # As the command line does, and for the same reason.
    gc.set_threshold(100_000)
    with suppress(EOFError, OSError, KeyboardInterrupt):
        _serve(Connection(int(sys.argv[1])))
    gc.freeze()
