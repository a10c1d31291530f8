"""The machine's own programs and files, as tests that need them see them."""

import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from riido.core.cache import inventory
from riido.core.digests import key
from riido.core.errors import Unavailable
from riido.core.system.process import find_program, is_program
from riido.golang import system_programs
from riido.golang.testing.surroundings import Surroundings
from riido.sandbox import Mount
from riido.sandbox.bubblewrap import is_among_host_programs

# For programs that are not in a folder of the system's.
OTHER_PROGRAMS = "/riido/bin"
# Every test has these on its PATH.
GO_PROGRAMS = ("go", "gofmt")
_ZONES = "/usr/share/zoneinfo"
_FILES = (
    *("/etc/services", "/etc/protocols", "/etc/mime.types", "/etc/os-release", "/etc/shells"),
    *(_ZONES, "/usr/share/mime/globs2", "/usr/share/dict"),
    *("/usr/share/terminfo", "/lib/terminfo"),
    *("/sys/devices/system/cpu", "/sys/kernel/mm"),
)
# crypto/x509 takes the first that exists. Each may be a link that leads out of its folder.
_CERTIFICATE_ROOTS = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
# As tzfile(5) has it: no transitions, and one zone with no offset.
_UTC = b"TZif" + bytes(16) + struct.pack(">6I", 0, 0, 0, 0, 1, 4) + bytes(6) + b"UTC\0"
# The machine's own would tell of its users, its network and its place.
MADE_UP_FILES = {
    "/etc/passwd": b"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/tmp:/bin/sh\n",
    "/etc/group": b"root:x:0:\nnogroup:x:65534:\n",
    "/etc/localtime": _UTC,
    "/etc/hostname": b"sandbox\n",
    "/etc/resolv.conf": b"nameserver 127.0.0.1\n",
    "/etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files dns\n",
}


class ProgramPlaces(NamedTuple):
    search_path: list[str]
    mounts: list[Mount]
    links: dict[str, str]


def file_mounts(*, beside_programs: bool) -> list[Mount]:
    """With the system's programs come the files that lie among them."""
    present = [path for path in _FILES if os.path.exists(path)]
    if beside_programs:
        present = [path for path in present if not is_among_host_programs(path)]
    mounts = [Mount(Path(path).resolve(), path) for path in present]
    if roots := next(filter(os.path.isfile, _CERTIFICATE_ROOTS), None):
        mounts.append(Mount(Path(roots).resolve(), _CERTIFICATE_ROOTS[0]))
    return mounts


def locate(program: str) -> str | None:
    """The system's own comes first: one from elsewhere may need files that the sandbox does not show."""
    if os.path.isabs(program):
        return program if is_program(program) else None
    if found := system_programs.find(program):
        return found.path
    return find_program(program)


def needs_placing(program: str) -> bool:
    """Whether the machine has it, but the sandbox shows it only if it is named."""
    if os.path.isabs(program) or not (path := locate(program)):
        return False
    folder, name = os.path.split(path)
    return name != program or folder not in system_programs.system_folders()


def is_among_files(path: str) -> bool:
    """Whether it is one of the system's files, and Go has no copy of its own to fall back on."""
    return not path.startswith(_ZONES) and path.startswith((*_FILES, *_CERTIFICATE_ROOTS))


def is_withheld(program: str, surroundings: Surroundings) -> bool:
    """Whether this machine has a program that tests in these surroundings do not get."""
    if program in GO_PROGRAMS or not locate(program):
        return False
    if "programs" in surroundings.needs:
        return needs_placing(program) and program not in surroundings.programs
    return not os.path.isabs(program) or is_among_host_programs(program)


def require(programs: Iterable[str]) -> dict[str, str]:
    """Where each program really is."""
    found = {}
    for program in programs:
        path = locate(program)
        if path is None:
            message = f"the task's tests use the program {program}, which this machine lacks"
            raise Unavailable("program_missing", message, "Install it, or put it on PATH.")
        found[program] = os.path.realpath(path)
    return found


def state_of(programs: Iterable[str]) -> str:
    """It changes when any of the programs does."""
    return key(*(f"{path} {inventory.stamp(path)}" for path in require(programs).values()))


def place(programs: Iterable[str]) -> ProgramPlaces:
    places = ProgramPlaces(system_programs.system_folders(), [], {})
    for program, real in require(programs).items():
        if not needs_placing(program):
            continue
        if found := system_programs.find(program):
            places.links[f"{OTHER_PROGRAMS}/{program}"] = found.path
            places.mounts.extend(mount for mount in found.mounts if mount not in places.mounts)
        else:
            places.mounts.append(Mount(Path(real), f"{OTHER_PROGRAMS}/{program}"))
    if places.mounts or places.links:
        places.search_path.append(OTHER_PROGRAMS)
    return places


def names_on_path() -> list[str]:
    names: set[str] = set()
    for folder in filter(os.path.isabs, os.get_exec_path()):
        with suppress(OSError):
            names.update(os.listdir(folder))
    return sorted(name for name in names if name.isprintable())
