"""Foretell how long a run has to go, from how long its slots have taken. There is no I/O here."""

from collections import Counter
from collections.abc import Iterable

from riido.experiments.ledger.receipts import Receipt


class TimeLeft:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._seconds: dict[str, float] = {}
        self._attempts: Counter[str] = Counter()

    def note(self, receipt: Receipt) -> None:
        # Such an attempt was cut short, and tells nothing of the next.
        if receipt.trouble:
            return
        seconds = receipt.agent_seconds + receipt.verification_seconds
        self._seconds[receipt.profile] = self._seconds.get(receipt.profile, 0) + seconds
        self._attempts[receipt.profile] += 1

    def _mean(self, profile: str) -> float:
        if profile in self._seconds:
            return self._seconds[profile] / self._attempts[profile]
        return sum(self._seconds.values()) / self._attempts.total()

    def seconds(self, waiting: Counter[str], running: Iterable[tuple[str, float]]) -> float | None:
        """`waiting` counts slots by profile. `running` has each open slot's profile and seconds so far."""
        if not self._attempts:
            return None
        of_running = [max(0, self._mean(profile) - so_far) for profile, so_far in running]
        of_waiting = {self._mean(profile) for profile, count in waiting.items() if count}
        work = sum(of_running) + sum(count * self._mean(profile) for profile, count in waiting.items())
        return max([work / self._concurrency, *of_running, *of_waiting])
