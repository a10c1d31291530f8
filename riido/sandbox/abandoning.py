"""End tests that nobody waits for any more. Builds run on, since the next candidate may need them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from riido.core.errors import Unavailable

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def when(event: threading.Event) -> Iterator[None]:
    """Covers the jobs of this thread, and of the threads that it starts."""
    token = _abandoned.set(event)
    try:
        yield
    finally:
        _abandoned.reset(token)


def check() -> None:
    """The work unwinds as after a machine's fault, so nothing is concluded or remembered from it."""
    event = _abandoned.get()
    if event and event.is_set():
        raise Unavailable("abandoned", "the client has left")
