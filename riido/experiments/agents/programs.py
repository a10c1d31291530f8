"""Find the program of a profile, and hold it to its pin."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from riido.core import records
from riido.core.digests import sha256_file
from riido.core.errors import Refusal, Unavailable
from riido.core.records import Record
from riido.core.records.circumstance import host_platform
from riido.experiments.agents import view
from riido.experiments.plan.experiment import Profile
from riido.experiments.plan.plans import Agent


class _Pin(Record):
    package: str
    archive: str
    path: str
    program: str


class _Tested(Record):
    version: str
    platforms: dict[str, _Pin]


@cache
def _tested(name: str) -> _Tested:
    return records.read_toml(Path(__file__).with_name("programs.toml"), dict[str, _Tested])[name]


@cache
def _hash(path: Path, *state: int) -> str:
    return sha256_file(path)


def _digest(path: Path) -> str:
    """These programs are hundreds of megabytes, so each is hashed again only if it was touched."""
    status = path.stat()
    return _hash(path, status.st_ino, status.st_size, status.st_ctime_ns)


def _candidates(profile: Profile) -> Iterator[Path]:
    name = profile.command[0] if profile.command else profile.adapter
    for folder in [""] if "/" in name else (*view.search_path(profile), *os.get_exec_path()):
        path = Path(folder, name)
        if not (path.is_absolute() and os.path.isfile(path) and os.access(path, os.X_OK)):
            continue
        if profile.command:
            yield path
        elif (real := path.resolve()).suffix != ".js":
            yield real
        else:
            # npm puts a launcher on PATH, and the program in a package inside the launcher's or beside it.
            package = real.parent.parent
            yield from package.glob(f"node_modules/*/{name}-*/vendor/*/bin/{name}")
            yield from package.parent.glob(f"{name}-*/vendor/*/bin/{name}")


def pin(profile: Profile) -> str:
    """The hash to plan with. A command is hashed as it is now."""
    if profile.command:
        if found := next(_candidates(profile), None):
            return _digest(found)
        remedy = "Name a program on PATH, an absolute path, or `./NAME` beside the experiment file."
        raise Refusal("no_such_program", f"cannot find the program {profile.command[0]!r}", remedy)
    if profile.program_sha256:
        return "sha256:" + profile.program_sha256.removeprefix("sha256:").lower()
    if tested := _tested(profile.adapter).platforms.get(host_platform()):
        return f"sha256:{tested.program}"
    message = f"no {profile.adapter} is pinned for {host_platform()}"
    raise Refusal("no_such_program", message, "Set `program_sha256` in the profile.")


def find(agent: Agent) -> Path:
    """The first program of that name with the planned hash, so several versions may be on PATH."""
    profile, others = agent.profile, []
    for path in _candidates(profile):
        if _digest(path) == agent.program:
            return path
        others.append(path)
    remedy = "Put the planned program back, or plan again."
    if not profile.command:
        tested = f"{profile.adapter} {_tested(profile.adapter).version}"
        remedy = (
            f"Put the planned one on PATH (riido is tested with {tested}), or plan with `program_sha256`."
        )
    if others:
        message = f"{others[0]} has the hash {_digest(others[0])}, not the planned {agent.program}"
        raise Refusal("program_changed", message, remedy)
    raise Unavailable("program_missing", f"cannot find {(profile.command or [profile.adapter])[0]}", remedy)
