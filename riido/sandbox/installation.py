"""The machine's bubblewrap, and what its version can do."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from riido.core.errors import Unavailable
from riido.core.system import process

_OLDEST = (0, 6)
_FIRST_WITH_SIZES = (0, 7)
_INSTALL = "Install bubblewrap 0.6 or later, for example with `sudo apt-get install bubblewrap`."


@cache
def program() -> str:
    if path := process.find_program("bwrap"):
        return path
    raise Unavailable("no_sandbox", "bubblewrap (bwrap) is not on PATH", _INSTALL)


@cache
def version() -> tuple[int, ...]:
    """Raises `Unavailable` if it is too old."""
    said = process.run([program(), "--version"], check=False).stdout.decode(errors="replace")
    found = re.match(r"bubblewrap (\d+(?:\.\d+)+)", said)
    if not found:
        raise Unavailable("no_sandbox", f"{program()} does not give a version of bubblewrap", _INSTALL)
    numbers = tuple(map(int, found[1].split(".")))
    if numbers < _OLDEST:
        remedy = (
            "Install 0.6 or later. If the system has none, `conda install -c conda-forge bubblewrap` does."
        )
        raise Unavailable("no_sandbox", f"{found[0]} is too old", remedy)
    return numbers


@cache
def limits_folders() -> bool:
    """Whether it can give a folder in memory a size. Ubuntu 22.04's cannot.

    Raises `Unavailable` if it is older still.
    """
    # A look for the option's name spares nearly every machine a process.
    with suppress(OSError):
        if b"--size\0" in Path(program()).read_bytes():
            return True
    return version() >= _FIRST_WITH_SIZES
