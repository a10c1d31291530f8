"""A worker process. Its argument is the descriptor of its socket, and it ends when that closes."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue

from riido.batch.local import overlapping
from riido.batch.workers import messages
from riido.batch.workers.candidates import Assignment, Settings
from riido.batch.workers.judging import verify_assigned
from riido.core.shipped import code_digest
from riido.core.system import ownership
from riido.sandbox import abandoning
from riido.verify.open_tasks import OpenTasks


class _Controller:
    """As the worker's threads see it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._received: SimpleQueue[Assignment] = SimpleQueue()
        # For each candidate under way.
        self.abandoned: dict[int, threading.Event] = {}

    def send(self, message: object) -> None:
        # If the controller is gone, the main thread finds that too, and ends the process.
        with self._sending, suppress(OSError):
            self._connection.send(message)

    def assignments(self) -> Iterator[Assignment]:
        while True:
            self.send(messages.Ready())
            yield self._received.get()

    def hear(self, message: Assignment | messages.Abandon) -> None:
        if isinstance(message, Assignment):
            self.abandoned[message.candidate.number] = threading.Event()
            self._received.put(message)
        elif abandoned := self.abandoned.get(message.number):
            abandoned.set()


class _LogForwarder(logging.Handler):
    def __init__(self, controller: _Controller) -> None:
        super().__init__()
        self._controller = controller

    def emit(self, record: logging.LogRecord) -> None:
        self._controller.send(messages.Logged(record.name, record.levelno, record.getMessage()))


def _answer(controller: _Controller, tasks: OpenTasks, settings: Settings, assignment: Assignment) -> None:
    """It answers by itself, since the thread that takes assignments may be waiting for one."""
    number = assignment.candidate.number
    try:
        with abandoning.when(controller.abandoned[number]):
            _, outcome = verify_assigned(tasks, settings, assignment)
        del controller.abandoned[number]
        controller.send(messages.Finished(number, outcome))
    except BaseException as error:
        controller.send(messages.Crashed(repr(error)))


def _work(controller: _Controller, start: messages.Start) -> None:
    try:
        if code_digest() != start.code_digest:
            controller.send(messages.Crashed("riido's files have changed since it was started"))
            return
        answer = partial(_answer, controller, OpenTasks(start.settings.most_open), start.settings)
        for _ in overlapping(answer, controller.assignments(), start.jobs, start.places):
            pass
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
        controller.hear(connection.recv())


if __name__ == "__main__":
    ownership.claim()
    # As the command line does, and for the same reason.
    gc.set_threshold(100_000)
    # A signal to the whole group is the controller's to act on. Children would inherit an ignored one.
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda *_: None)
    with suppress(EOFError, OSError):
        _serve(Connection(int(sys.argv[1])))
    gc.freeze()
