"""The table of pinned Go releases."""

from functools import cache
from pathlib import Path

from riido.core import records
from riido.core.records.circumstance import host_platform
from riido.core.records.structs import Record


class Pin(Record):
    archive: str
    go: str | None = None
    gofmt: str | None = None
    identity: str | None = None


class Table(Record):
    default: str
    releases: dict[str, dict[str, Pin]]


@cache
def table() -> Table:
    return records.read_toml(Path(__file__).with_name("pins.toml"), Table)


def pin_for(release: str) -> Pin | None:
    return table().releases.get(release, {}).get(host_platform())
