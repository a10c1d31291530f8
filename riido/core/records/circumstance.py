"""The part of a record that differs from run to run, and is never compared."""

import os
import time

from riido import __version__
from riido.core.records import Record


class Circumstance(Record):
    riido: str
    platform: str
    started: str
    seconds: float
    toolchain_identity: str | None = None


def host_platform() -> str:
    """This machine, as Go names it."""
    system = os.uname()
    return f"{system.sysname.lower()}-" + {"x86_64": "amd64", "aarch64": "arm64"}.get(
        system.machine, system.machine
    )


def since(started: float, toolchain_identity: str | None = None) -> Circumstance:
    """Describe work that began at `started`, a value of `time.time()`."""
    return Circumstance(
        riido=__version__,
        platform=host_platform(),
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        seconds=round(time.time() - started, 3),
        toolchain_identity=toolchain_identity,
    )
