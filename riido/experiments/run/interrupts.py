"""Ctrl-C. The first pauses after this slot. The second ends the agent; the slot still gets its receipt."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self


class Interrupts:
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self.count = 0
        # True only while an agent runs: never in the middle of a write to the ledger.
        self.may_cut = False

    def _note(self, *_: object) -> None:
        self.count += 1
        if self.count == 1:
            self._say("pausing after this slot; Ctrl-C again ends its attempt, with no refund")
        elif self.may_cut:
            self.may_cut = False
            raise KeyboardInterrupt

    @contextmanager
    def caught(self) -> Iterator[Self]:
        # Python lets only the main thread handle signals.
        if threading.current_thread() is not threading.main_thread():
            yield self
            return
        before = signal.signal(signal.SIGINT, self._note)
        try:
            yield self
        finally:
            signal.signal(signal.SIGINT, before)


@contextmanager
def deferred() -> Iterator[None]:
    """A terminal sends Ctrl-C to riido's git processes too. They inherit this mask, and so go on."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
