"""The folders in which a machine may keep a Go release."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from riido.core import cache
from riido.core.records.circumstance import host_platform
from riido.core.system.process import find_program


def release_at(root: Path) -> str | None:
    with suppress(OSError):
        return (root / "VERSION").read_text(errors="replace").partition("\n")[0].strip()
    return None


def is_usable(root: Path, release: str) -> bool:
    """The sandbox may run as another user, and a module that was only downloaded is not executable."""
    if release_at(root) != release:
        return False
    with suppress(OSError):
        mode = (root / "bin/go").stat().st_mode
        return bool(mode & stat.S_IROTH and mode & stat.S_IXOTH)
    return False


def in_goroots() -> list[Path]:
    return [Path(place) for place in os.environ.get("RIIDO_GOROOTS", "").split(":") if place]


def all_usual() -> Iterator[Path]:
    """Where the go command, an installer and golang.org/dl put a release."""
    home = os.path.expanduser("~")
    gopath = os.environ.get("GOPATH", "").split(":")[0] or f"{home}/go"
    modules = os.environ.get("GOMODCACHE") or f"{gopath}/pkg/mod"
    yield from Path(modules, "golang.org").glob(f"toolchain@v0.0.1-go*.{host_platform()}")
    if go := find_program("go"):
        yield Path(go).resolve().parent.parent
    yield Path("/usr/local/go")
    yield from Path(home, "sdk").glob("go*")


def all_installed() -> Iterator[Path]:
    """Those in riido's cache."""
    yield from (cache.root() / "toolchains").glob(f"go*.{host_platform()}/go")
