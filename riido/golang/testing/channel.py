"""The memory that riido shares with its driver in a test binary. driver/channel.go.txt is the other end.

It starts with the offset of its free space. riido writes the settings after that, and the driver adds events.
"""

import os
import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum, StrEnum
from typing import NamedTuple

from riido.core.limits import MIB
from riido.golang.command import SOURCE
from riido.golang.testing.surroundings import BARE, Surroundings
from riido.sandbox import Limits, Mount, allowances
from riido.sandbox.bubblewrap import HOST_NAME

# Only the pages that are written take memory. This holds a million or so results.
_CHANNEL_BYTES = 256 * MIB
_OFFSET = struct.Struct("<Q")
# Its kind, and the sizes of the name and the text that follow.
_EVENT = struct.Struct("<cII")
# What a need lays open is watched as the module's own files are.
OWN_BINARY, OWN_MEMORY = "/proc/self/exe", "/proc/self/mem"
_SETTINGS_OF_NEED = {
    "own_arguments": ["K"],
    "process_files": ["P", f"W{OWN_MEMORY}"],
    "test_binary": [f"W{OWN_BINARY}"],
}


class Order(IntEnum):
    """How the code under test walks its small maps (see driver/walks.go.txt)."""

    FORWARD = 0
    BACKWARD = 1
    # The places in the code take turns, since two backward walks in a row would cancel out.
    ALTERNATING = 2
    RANDOM = 3


class RunSettings(NamedTuple):
    limits: Limits
    # The files, besides those named _test.go, whose code belongs to the tests.
    judges: Collection[str] = ()
    # The file, the first line and the last of each declaration that the candidate or the reference changes.
    changed_lines: Collection[tuple[str, int, int]] = ()
    excluded: Collection[str] = ()
    # The top-level tests that run. With none, all do.
    selected: Collection[str] = ()
    # The run ends at the first failure of one of these, or of a test below it. An empty name stands for any.
    decisive: Collection[str] = ()
    order: Order = Order.FORWARD
    # Whether TestMain is told of success although tests failed.
    forgives: bool = False
    # The go.mod of the package's module, if it must not change.
    go_mod: str | None = None
    vendor_folders: Collection[str] = ()
    surroundings: Surroundings = BARE
    # What gives a go command that the tests start its build cache.
    go_cache: Sequence[Mount] = ()
    # With these, the run tells which of them were looked for, and which programs were started.
    watched_programs: Collection[str] = ()
    # Such a run ends when it starts one of these programs. An empty name stands for any.
    stops_at: Collection[str] = ()


class EventKind(StrEnum):
    READY = "R"
    BEGUN = "B"
    ERRED = "E"
    PASSED = "P"
    SKIPPED = "S"
    FAILED = "F"
    # A failure in a run that a test started itself, as with testing.RunTests.
    INNER_FAILED = "I"
    GO_MOD_CHANGED = "M"
    DONE = "D"
    STOPPED = "Q"
    ACT = "A"
    WALK = "W"
    DIALLED_OUT = "N"


_KINDS = {kind.encode(): kind for kind in EventKind}


class DriverEvent(NamedTuple):
    kind: EventKind
    name: str
    text: str


def encode_settings(
    settings: RunSettings, writable: str, folder: str, changed_files: Collection[str], program: str
) -> bytes:
    """What `apply` in driver/channel.go.txt reads. The package's `folder` is `writable`, or lies in it."""
    entries = [f"F{writable.removeprefix(SOURCE)}", f"D{folder}", f"O{settings.order.value}"]
    entries += [f"V{folder}/" for folder in settings.vendor_folders]
    if settings.go_mod:
        entries.append(f"M{SOURCE}/{settings.go_mod}")
    entries += [f"X{name}" for name in settings.excluded]
    entries += [f"Y{name}" for name in settings.selected]
    entries += [f"Q{name}" for name in settings.decisive]
    entries += [f"C{name}" for name in changed_files]
    entries += [f"J{name}" for name in settings.judges]
    entries += [f"N{first} {last} {SOURCE}/{name}" for name, first, last in settings.changed_lines]
    if settings.forgives:
        entries.append("L")
    entries += [f"T{name}" for name in settings.watched_programs]
    entries += [f"G{program}" for program in settings.stops_at]
    for need in settings.surroundings.needs:
        entries += _SETTINGS_OF_NEED.get(need, ())
    if not allowances.here().proc:
        entries.append(f"E{program}")
    # The machine's programs would give its real name, and a test may compare the two.
    if not allowances.here().host_name and "programs" not in settings.surroundings.needs:
        entries.append(f"H{HOST_NAME}")
    return b"".join(entry.encode() + b"\0" for entry in entries)


def read_events(data: bytes) -> Iterator[DriverEvent]:
    """An event that a crash cut short ends them."""
    start = 0
    while start + _EVENT.size <= len(data):
        letter, name_size, text_size = _EVENT.unpack_from(data, start)
        name_start = start + _EVENT.size
        text_start = name_start + name_size
        end = text_start + text_size
        if letter not in _KINDS or end > len(data):
            return
        name = data[name_start:text_start].decode(errors="replace")
        text = data[text_start:end].decode(errors="replace")
        yield DriverEvent(_KINDS[letter], name, text)
        start = end


class Channel(NamedTuple):
    descriptor: int
    events_start: int

    def events(self) -> list[DriverEvent]:
        (free_start,) = _OFFSET.unpack(os.pread(self.descriptor, _OFFSET.size, 0))
        # The driver moves the offset also for an event that no longer fits.
        size = min(free_start, _CHANNEL_BYTES) - self.events_start
        return list(read_events(os.pread(self.descriptor, max(size, 0), self.events_start)))


@contextmanager
def opened(settings: bytes) -> Iterator[Channel]:
    events_start = _OFFSET.size + len(settings)
    descriptor = os.memfd_create("results", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    with open(descriptor, "r+b", buffering=0) as memory:
        memory.write(_OFFSET.pack(events_start) + settings)
        memory.truncate(_CHANNEL_BYTES)
        yield Channel(descriptor, events_start)
