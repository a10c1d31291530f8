"""What an agent sees of this machine: the system's programs and Python, less what gives a task away."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.experiments.agents import places
from riido.experiments.plan.profile import Profile
from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT
from riido.sandbox import Mount
from riido.shell import host

_TAKEN = (*places.ALL, GOCACHE, GOMODCACHE, GOROOT, "/tmp", "/proc", "/dev")


class HiddenFolders(NamedTuple):
    # Folders of which no part may be seen: tasks, plans, the ledger, Git's folder, caches.
    private: frozenset[Path]
    # A profile may show a folder inside it, such as a virtual environment.
    repository: Path


class HostView(NamedTuple):
    mounts: list[Mount]
    # Each becomes an empty folder.
    covered: list[str]


def _extra_folders(profile: Profile) -> list[str]:
    """What the agent sees besides the system's folders: riido's Python, and the profile's `readable`."""
    python = os.path.realpath(sys.base_prefix)
    folders = dict.fromkeys(os.path.abspath(path) for path in (python, *profile.readable))
    return [folder for folder in folders if not host.is_below(folder, host.SYSTEM)]


def _visible_roots(profile: Profile) -> list[str]:
    return [*host.SYSTEM, *_extra_folders(profile)]


def search_path(profile: Profile) -> list[str]:
    """The folders of the caller's PATH that exist for the agent too."""
    return host.search_path(_extra_folders(profile))


def path_inside(profile: Profile, program: Path) -> str | None:
    """How the agent reaches a program of this machine, if it can. A link keeps its name where it works."""
    roots = _visible_roots(profile)
    real = program.resolve()
    if not host.is_below(real, roots):
        return None
    return str(program if host.is_below(program, roots) else real)


def _require_showable(folder: str, hidden: HiddenFolders) -> None:
    real = Path(folder).resolve()
    if not real.is_dir():
        raise Refusal("bad_path", f"{folder}, named in `readable`, is not a folder", "Check the path.")
    if any(Path(taken).is_relative_to(folder) for taken in _TAKEN):
        raise Refusal("not_readable", f"{folder} has another use in the sandbox", "Name a folder inside it.")
    if real == hidden.repository or host.is_below(real, hidden.private):
        message = f"{folder} would show the agent a task, the ledger or their history"
        raise Refusal("not_readable", message, "Move the agent's files, or list them in `files`.")


def of(profile: Profile, hidden: HiddenFolders) -> HostView:
    for folder in profile.readable:
        _require_showable(os.path.abspath(folder), hidden)
    extra = _extra_folders(profile)
    covered = host.covered([*hidden.private, hidden.repository], extra)
    return HostView([Mount(Path(folder), folder) for folder in extra], covered)
