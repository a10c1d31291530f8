"""The table of pinned Go releases."""

from functools import cache
from pathlib import Path

from riido.core import records
from riido.core.records import Record
from riido.core.records.circumstance import host_platform


class Pin(Record):
    """The digests of one release for one platform. pins.toml says what each covers."""

    archive: str
    go: str | None = None
    gofmt: str | None = None
    identity: str | None = None


class PinTable(Record):
    default: str
    # By release, and then by platform.
    releases: dict[str, dict[str, Pin]]


@cache
def table() -> PinTable:
    return records.read_toml(Path(__file__).with_name("pins.toml"), PinTable)


def pin_for(release: str) -> Pin | None:
    return table().releases.get(release, {}).get(host_platform())
