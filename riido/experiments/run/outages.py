"""When to go on after a model's service has failed. There is no I/O here.

Each profile is counted apart, since each may have its own service. After an error, its next slot waits, and
then runs as the profile's only new one, so that a long outage costs one slot for each wait.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from riido.experiments.ledger.receipts import Receipt

# In seconds. The error after the last of these pauses the run.
DEFAULT_WAITS = (5.0, 20.0, 60.0)


class _Streak(NamedTuple):
    errors: int
    # Slots up to this one were under way at the last error. If they fail too, that is the same error.
    last_reserved: int


class Outages:
    def __init__(self, waits: Sequence[float]) -> None:
        self._waits = waits
        self._streaks: dict[str, _Streak] = {}
        self._waits_until: dict[str, float] = {}
        # Whether a profile has had more errors in a row than there are waits.
        self.is_lasting = False

    def note(self, receipt: Receipt, last_reserved: int, now: float) -> float | None:
        """Returns the seconds to wait, if this receipt starts a wait."""
        profile = receipt.profile
        streak = self._streaks.get(profile, _Streak(errors=0, last_reserved=0))
        # A timeout may be the outage itself, so only an attempt that came to its own end shows a service.
        if receipt.process in ("completed", "failed"):
            self._streaks.pop(profile, None)
        if receipt.process != "service_error" or receipt.slot <= streak.last_reserved:
            return None
        self._streaks[profile] = _Streak(streak.errors + 1, last_reserved)
        if streak.errors >= len(self._waits):
            self.is_lasting = True
            return None
        seconds = self._waits[streak.errors]
        self._waits_until[profile] = now + seconds
        return seconds

    def holds_back(self, profile: str, open_slots: Iterable[int], now: float) -> bool:
        """`open_slots` are this profile's."""
        if now < self._waits_until.get(profile, now):
            return True
        streak = self._streaks.get(profile)
        return streak is not None and any(slot > streak.last_reserved for slot in open_slots)
