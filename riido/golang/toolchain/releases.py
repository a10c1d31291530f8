"""Find a Go release on this machine, or install it, and check it against its pin."""

import re
from contextlib import suppress
from functools import cache as remembered
from pathlib import Path
from typing import NamedTuple

from riido.core import cache
from riido.core.errors import Refusal, Unavailable
from riido.core.records.circumstance import host_platform
from riido.core.system import linux
from riido.golang.toolchain import pins, places
from riido.golang.toolchain.identity import identity_of

RELEASE_PATTERN = r"^go1\.[0-9]+\.[0-9]+\Z"


class Toolchain(NamedTuple):
    release: str
    root: Path
    identity: str
    # False for a release that the table lacks. riido never downloads one.
    pinned: bool
    # Keeps a toolchain that riido installed from being trimmed.
    held: cache.Entry | None = None

    @property
    def language(self) -> str:
        """The newest language version that it compiles, such as `1.27`."""
        return self.release.removeprefix("go").rpartition(".")[0]


def release_name(given: str) -> str:
    release = "go" + given.removeprefix("go")
    if not re.match(RELEASE_PATTERN, release):
        raise Refusal("invalid_release", f"{given!r} is not a Go release", "Write it as go1.27.3.")
    return release


def _entry_name(release: str) -> str:
    return f"{release}.{host_platform()}"


def _installed(release: str, pin: pins.Pin) -> Toolchain:
    def fill(folder: Path) -> None:
        # Its libraries for HTTP and archives are slow to import, and needed once on a machine.
        from riido.golang.toolchain.install import install  # noqa: PLC0415

        install(release, pin, folder)

    def expected(folder: Path) -> str:
        return pin.identity or (folder / "identity").read_text(errors="replace")

    def is_sound(folder: Path) -> bool:
        with suppress(FileNotFoundError):
            return identity_of(folder / "go") == expected(folder)
        return False

    held = cache.entry("toolchains", _entry_name(release), fill, is_sound=is_sound)
    return Toolchain(release, held.path / "go", expected(held.path), pinned=True, held=held)


def _checked(release: str, root: Path, expected: str | None) -> Toolchain:
    identity = identity_of(root)
    if expected and identity != expected:
        message = (
            f"the {release} at {root} is not the pinned build: a tool or a standard-library file differs"
        )
        raise Refusal("toolchain_changed", message, "Delete that folder, or name an unchanged copy.")
    return Toolchain(release, root, identity, pinned=bool(expected))


def _is_from_nix(root: Path, pin: pins.Pin) -> bool:
    """Nix unpacks only an archive that has the table's hash, and records that hash beside the result."""
    if not root.is_relative_to("/nix/store"):
        return False
    with suppress(OSError):
        return (root.parent / "archive.sha256").read_text().strip() == pin.archive
    return False


def _named(release: str, root: Path, pin: pins.Pin | None) -> Toolchain:
    if (found := places.release_at(root)) != release:
        message = f"{root} holds {found or 'no Go toolchain'}, not {release}"
        raise Refusal("toolchain_mismatch", message, "Name that release's folder, or pass --go VERSION.")
    if pin is None:
        return _checked(release, root, None)
    if pin.identity:
        return _checked(release, root, pin.identity)
    if _is_from_nix(root, pin):
        return _checked(release, root, None)._replace(pinned=True)
    # The table has only the archive's hash, so riido installs the archive to learn its identity.
    return _checked(release, root, _installed(release, pin).identity)


def _in_goroots(release: str) -> Path | None:
    for place in places.in_goroots():
        if places.release_at(place) == release:
            return place
    return None


@remembered
def find(release: str | None = None, root: Path | None = None) -> Toolchain:
    """Return a checked toolchain: the one at `root`, or in RIIDO_GOROOTS, a usual place, or the cache."""
    release = release_name(release or pins.table().default)
    linux.require()
    pin = pins.pin_for(release)
    root = root or _in_goroots(release)
    if root:
        return _named(release, root.resolve(), pin)
    is_installed = (cache.root() / "toolchains" / _entry_name(release)).exists()
    if pin is None or (pin.identity and not is_installed):
        for place in places.all_usual():
            # A distribution's own build of the release is passed over for the makers'.
            with suppress(Refusal):
                if places.is_usable(place, release):
                    return _named(release, place, pin)
    if pin is None:
        message = f"{release} is not pinned for {host_platform()}, and is not on this machine"
        remedy = f"Add its folder to RIIDO_GOROOTS, or use one of {', '.join(pins.table().releases)}."
        raise Unavailable("no_toolchain", message, remedy)
    return _installed(release, pin)
