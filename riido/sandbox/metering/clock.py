"""A job's wall clock, which stands still while the machine keeps the job from running."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

_SECONDS_BETWEEN_SAMPLES = 0.2
# A longer gap between two looks means that riido, or the whole machine, was suspended.
_LONGEST_GAP = 1
# A job is asleep if it wants less than this share of a processor.
_ASLEEP_BELOW = 0.1


def _thread_times(processes: Iterable[str]) -> dict[str, tuple[int, int]]:
    """The nanoseconds that each thread has run, and has waited for a processor."""
    times = {}
    for process in processes:
        with suppress(OSError, ValueError):
            for thread in os.listdir(f"{process}/task"):
                with open(f"{process}/task/{thread}/schedstat", "rb", buffering=0) as file:
                    ran, waited, _ = file.read(100).split()
                times[thread] = int(ran), int(waited)
    return times


class Clock:
    def __init__(self, cpu_seconds: float = 0) -> None:
        self.started = self._looked = self._sampled = time.monotonic()
        self.is_asleep = False
        self._suspended = self._starved = 0.0
        self._cpu_seconds = cpu_seconds
        self._threads: dict[str, tuple[int, int]] = {}

    @property
    def elapsed(self) -> float:
        return self._looked - self.started - self._suspended

    @property
    def charged(self) -> float:
        """The time in which the job ran, or did not want to."""
        return self.elapsed - self._starved

    def look(self, processes: Iterable[str], cpu_seconds: float, own_seconds: float) -> None:
        """`processes` are folders in /proc. Measuring has taken `own_seconds` since the last look."""
        now = time.monotonic()
        gap = now - self._looked - own_seconds
        if gap > _LONGEST_GAP:
            self._suspended += gap
            self._sampled += gap
        self._looked = now
        span = now - self._sampled
        if span < _SECONDS_BETWEEN_SAMPLES:
            return
        threads = _thread_times(processes)
        ran = waited = 0.0
        for thread, (running, waiting) in threads.items():
            ran_before, waited_before = self._threads.get(thread, (0, 0))
            ran += max(0, running - ran_before) / 1e9
            waited += max(0, waiting - waited_before) / 1e9
        # Threads that have ended show only in the total.
        ran = max(ran, cpu_seconds - self._cpu_seconds)
        # Threads that wait for each other lose nothing: one of them runs all the while.
        self._starved += max(0, min(span, ran + waited) - ran)
        self.is_asleep = ran + waited < _ASLEEP_BELOW * span
        self._sampled = now
        self._cpu_seconds = cpu_seconds
        self._threads = threads
