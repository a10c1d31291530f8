"""What an agent sees of this machine: the system's programs and Python, less what gives a task away."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.experiments.agents import places
from riido.experiments.plan.profile import Profile
from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT
from riido.sandbox import Mount

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store")
_TAKEN = (*places.ALL, GOCACHE, GOMODCACHE, GOROOT, "/tmp", "/proc", "/dev")
# Other toolchains and packaged Go libraries hold versions of modules. Nix keeps copies of tasks.
_OTHER_COPIES = (
    "usr/local/go",
    "usr/lib/go-*",
    "usr/lib/golang",
    "usr/share/go-*",
    "usr/share/gocode",
    "nix/store/*-source",
    "nix/store/*-recipes",
    "nix/store/*-go-1.*",
    "nix/store/*/lib/riido/recipes",
)


class HiddenFolders(NamedTuple):
    # Folders of which no part may be seen: tasks, plans, the ledger, Git's folder, caches.
    private: frozenset[Path]
    # A profile may show a folder inside it, such as a virtual environment.
    repository: Path


class HostView(NamedTuple):
    mounts: list[Mount]
    # Each becomes an empty folder.
    covered: list[str]


def _is_below(path: str | Path, roots: Iterable[str | Path]) -> bool:
    return any(Path(path).is_relative_to(root) for root in roots)


def _extra_folders(profile: Profile) -> list[str]:
    """What the agent sees besides the system's folders: riido's Python, and the profile's `readable`."""
    python = os.path.realpath(sys.base_prefix)
    folders = dict.fromkeys(os.path.abspath(path) for path in (python, *profile.readable))
    return [folder for folder in folders if not _is_below(folder, _SYSTEM)]


def _visible_roots(profile: Profile) -> list[str]:
    return [*_SYSTEM, *_extra_folders(profile)]


def search_path(profile: Profile) -> list[str]:
    """The folders of the caller's PATH that exist for the agent too."""
    roots = _visible_roots(profile)
    folders = dict.fromkeys([*os.get_exec_path(), "/usr/local/bin", "/usr/bin", "/bin"])
    return [folder for folder in folders if _is_below(folder, roots)]


def path_inside(profile: Profile, program: Path) -> str | None:
    """How the agent reaches a program of this machine, if it can. A link keeps its name where it works."""
    roots = _visible_roots(profile)
    real = program.resolve()
    if not _is_below(real, roots):
        return None
    return str(program if _is_below(program, roots) else real)


@cache
def _other_copies() -> list[Path]:
    copies = []
    for pattern in _OTHER_COPIES:
        copies += [path.resolve() for path in Path("/").glob(pattern)]
    return copies


def _to_cover(root: str, hidden: set[Path]) -> Iterator[str]:
    """The hidden folders below a visible root, by their places in the sandbox."""
    real_root = Path(root).resolve()
    below = {folder for folder in hidden if real_root in folder.parents and folder.is_dir()}
    for folder in below:
        is_outermost = below.isdisjoint(folder.parents)
        if is_outermost:
            yield str(root / folder.relative_to(real_root))


def _require_showable(folder: str, hidden: HiddenFolders) -> None:
    real = Path(folder).resolve()
    if not real.is_dir():
        raise Refusal("bad_path", f"{folder}, named in `readable`, is not a folder", "Check the path.")
    if any(Path(taken).is_relative_to(folder) for taken in _TAKEN):
        raise Refusal("not_readable", f"{folder} has another use in the sandbox", "Name a folder inside it.")
    if real == hidden.repository or _is_below(real, hidden.private):
        message = f"{folder} would show the agent a task, the ledger or their history"
        raise Refusal("not_readable", message, "Move the agent's files, or list them in `files`.")


def of(profile: Profile, hidden: HiddenFolders) -> HostView:
    for folder in profile.readable:
        _require_showable(os.path.abspath(folder), hidden)
    extra = _extra_folders(profile)
    # A system folder that is a link leads into another one, which is covered there.
    system = [root for root in _SYSTEM if not os.path.islink(root)]
    to_hide = {*hidden.private, hidden.repository, *_other_copies()}
    covered: set[str] = set()
    for root in system + extra:
        covered.update(_to_cover(root, to_hide))
    return HostView([Mount(Path(folder), folder) for folder in extra], sorted(covered))
