"""Ctrl-C and SIGTERM. The first pauses, the second ends the agents, and the third their verification.

Each open slot gets its receipt all the same. A hang-up of the terminal only ever pauses.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

_PAUSE_REASONS = {signal.SIGINT: "ctrl_c", signal.SIGTERM: "sigterm", signal.SIGHUP: "hangup"}
ASKED_FOR = tuple(_PAUSE_REASONS.values())
# Programs such as `timeout` and `sudo` pass on a signal that riido also gets directly.
_SECONDS_FOR_AN_ECHO = 0.05
_SECONDS_FOR_A_SHUTDOWN = 3


@contextmanager
def _handled(handler: Callable[[int, object], None]) -> Iterator[None]:
    # Python lets only the main thread handle signals.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [*_PAUSE_REASONS]
    # As under nohup.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _leave(number: int, frame: object) -> None:
    raise KeyboardInterrupt


@contextmanager
def as_ctrl_c() -> Iterator[None]:
    """For work that leaves nothing half done, such as the gates."""
    with _handled(_leave):
        yield


class Interrupts:
    """A signal is only noted, so that it never falls into a write to the ledger. `take` acts on it."""

    def __init__(self, wake: Callable[[], object] = lambda: None) -> None:
        self._wake = wake
        self._arrived: signal.Signals | None = None
        self._sigterm_times: list[float] = []
        self.pause_reason: str | None = None
        self.ends_agents = threading.Event()
        self.ends_verification = threading.Event()

    def _note(self, number: int, frame: object) -> None:
        self._arrived = signal.Signals(number)
        if number == signal.SIGTERM:
            self._sigterm_times.append(time.monotonic())
        self._wake()

    def had_sigterm_around(self, moment: float) -> bool:
        return any(abs(moment - each) < _SECONDS_FOR_A_SHUTDOWN for each in self._sigterm_times)

    @contextmanager
    def caught(self) -> Iterator[Self]:
        with _handled(self._note):
            yield self

    def take(self) -> str | None:
        """Act on a signal that has come, and return what to tell the user."""
        if self._arrived is None:
            return None
        time.sleep(_SECONDS_FOR_AN_ECHO)
        arrived, self._arrived = self._arrived, None
        if self.pause_reason is None:
            self.pause_reason = _PAUSE_REASONS[arrived]
            return "pausing after the attempts in hand; Ctrl-C or SIGTERM again ends them, with no refund"
        if arrived == signal.SIGHUP:
            return None
        if not self.ends_agents.is_set():
            self.ends_agents.set()
            return "ending the attempts in hand; a third signal leaves their candidates unverified"
        self.ends_verification.set()
        return "ending the verification of the attempts in hand"


@contextmanager
def deferred() -> Iterator[None]:
    """A terminal or a shutdown signals riido's git processes too. They inherit this mask, and so go on."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _PAUSE_REASONS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
