"""What an entry uses elsewhere in the cache. A trim takes that to be held, and as recent, as the entry is.

A task may use thousands of compiled files and hundreds of modules, and has too few descriptors to hold each.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from riido.core import files
from riido.core.cache import folders

_SUFFIX = "uses"
# A trim has this lock while it reads the lists and removes things.
REMOVING = "removing"


def _lines(record: Path) -> set[str]:
    with suppress(FileNotFoundError):
        return set(record.read_text(errors="replace").split())
    return set()


class Uses:
    """Thread-safe. Things are named `KIND/NAME`."""

    def __init__(self, entry: folders.Entry, purpose: str = "") -> None:
        """Each purpose has a list of its own, which grows old by itself."""
        self._entry = entry
        self._record = folders.record_of(entry.path, f"{_SUFFIX}{purpose}")
        # A trim that took the entry for idle ends first.
        with folders.shared(REMOVING):
            self._listed = _lines(self._record)
        with suppress(FileNotFoundError):
            os.utime(self._record)

    def add(self, names: Iterable[str]) -> None:
        """Those of them that exist after this call stay for as long as the entry is held."""
        if new := set(names) - self._listed:
            files.make_folder(self._record.parent)
            with folders.shared(REMOVING), open(self._record, "ab", buffering=0) as record:
                # The first line break ends a line that a kill cut short.
                record.write("\n".join(["", *new, ""]).encode())
            self._listed |= new


def lists(records: Iterable[Path]) -> Iterator[tuple[float, set[str]]]:
    """Of an entry's records, each list with the time of its last use."""
    for record in records:
        if record.suffix.startswith(f".{_SUFFIX}"):
            with suppress(FileNotFoundError):
                yield record.stat().st_mtime, _lines(record)
