"""Hold a checkout and its shell's folders to their limit, and tell the cache how they grow."""

import time
from contextlib import suppress
from pathlib import Path

from riido.core import cache, files
from riido.core.cache import growth
from riido.sandbox.metering.meter import folder_bytes
from riido.shell import limits

_SECONDS_BETWEEN_LOOKS = 0.25
# A large folder is measured less often, so that measuring stays a small share of the time.
_REST = 20


class DiskMeter:
    """For one command. One that ends at once is not measured, and the next look counts what it wrote."""

    def __init__(self, checkout: Path, kept: Path) -> None:
        self._checkout = checkout
        self._kept = kept
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        self._total: int | None = None

    def _report_growth(self, size: int) -> None:
        record = cache.record_of(self._kept, "size")
        reported = 0
        with suppress(FileNotFoundError, ValueError):
            reported = int(record.read_text())
        if size > reported:
            growth.add(size - reported)
            files.write_atomic(record, str(size).encode(), replace=True, durable=False)

    def is_past_limit(self) -> bool:
        """Only while they still grow, so that a command can make room again."""
        started = time.monotonic()
        if started < self._next_look:
            return False
        kept_bytes = folder_bytes(self._kept)
        before, self._total = self._total, kept_bytes + folder_bytes(self._checkout)
        self._report_growth(kept_bytes)
        self._next_look = started + max(_SECONDS_BETWEEN_LOOKS, _REST * (time.monotonic() - started))
        return before is not None and self._total > max(before, limits.DISK.most)
