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
from riido.experiments.plan.manifest import Agent
from riido.experiments.plan.profile import Profile


class _TestedBuild(Record):
    package: str
    archive: str
    path: str
    program: str


class _TestedProgram(Record):
    version: str
    platforms: dict[str, _TestedBuild]


@cache
def _tested() -> dict[str, _TestedProgram]:
    return records.read_toml(Path(__file__).with_name("programs.toml"), dict[str, _TestedProgram])


@cache
def _digest_in_state(path: Path, state: tuple[int, ...]) -> str:
    """`state` is only a key of the cache."""
    return sha256_file(path)


def _digest(path: Path) -> str:
    """These programs are hundreds of megabytes, so each is hashed again only if it was touched."""
    status = path.stat()
    return _digest_in_state(path, (status.st_ino, status.st_size, status.st_ctime_ns))


def _is_executable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _executables(profile: Profile) -> list[Path]:
    """Each file that the program's name can stand for. Those that the agent can reach come first."""
    name = profile.program_name
    if "/" in name:
        paths = [Path(name)]
    else:
        paths = [Path(folder, name) for folder in [*view.search_path(profile), *os.get_exec_path()]]
    return [path for path in paths if path.is_absolute() and _is_executable(path)]


def _behind_launcher(launcher: Path, name: str) -> Iterator[Path]:
    """npm puts a launcher on PATH, and the program in a package inside the launcher's or beside it."""
    package = launcher.parent.parent
    yield from package.glob(f"node_modules/*/{name}-*/vendor/*/bin/{name}")
    yield from package.parent.glob(f"{name}-*/vendor/*/bin/{name}")


def _installed(profile: Profile) -> Iterator[Path]:
    for path in _executables(profile):
        real = path.resolve()
        if profile.command:
            yield path
        elif real.suffix == ".js":
            yield from _behind_launcher(real, profile.program_name)
        else:
            yield real


def pin(profile: Profile) -> str:
    """The hash to plan with. A command is hashed as it is now."""
    if profile.command:
        if found := next(_installed(profile), None):
            return _digest(found)
        remedy = "Name a program on PATH, an absolute path, or `./NAME` beside the experiment file."
        raise Refusal("no_such_program", f"cannot find the program {profile.program_name!r}", remedy)
    if profile.program_sha256:
        return "sha256:" + profile.program_sha256.removeprefix("sha256:").lower()
    if build := _tested()[profile.adapter].platforms.get(host_platform()):
        return f"sha256:{build.program}"
    message = f"no {profile.adapter} is pinned for {host_platform()}"
    raise Refusal("no_such_program", message, "Set `program_sha256` in the profile.")


def _how_to_restore(profile: Profile) -> str:
    if profile.command:
        return "Put the planned program back, or plan again."
    tested = f"{profile.adapter} {_tested()[profile.adapter].version}"
    return f"Put the planned one on PATH (riido is tested with {tested}), or plan with `program_sha256`."


def find(agent: Agent) -> Path:
    """The first program of that name with the planned hash, so several versions may be on PATH."""
    others = []
    for path in _installed(agent.profile):
        if _digest(path) == agent.program:
            return path
        others.append(path)
    remedy = _how_to_restore(agent.profile)
    if others:
        message = f"{others[0]} has the hash {_digest(others[0])}, not the planned {agent.program}"
        raise Refusal("program_changed", message, remedy)
    raise Unavailable("program_missing", f"cannot find {agent.profile.program_name}", remedy)
