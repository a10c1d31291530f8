"""What an agent sees of this machine: the system's programs and Python, less what gives a task away."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.experiments.agents.adapter import FILES, HOME, PROGRAM, SETTINGS, TOOLS, WORKSPACE
from riido.experiments.plan.experiment import Profile
from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT
from riido.sandbox import Mount

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store")
_TAKEN = (
    WORKSPACE,
    HOME,
    SETTINGS,
    PROGRAM,
    FILES,
    TOOLS,
    GOCACHE,
    GOMODCACHE,
    GOROOT,
    "/tmp",
    "/proc",
    "/dev",
)
# Other toolchains and packaged Go libraries hold versions of modules. Nix keeps copies of tasks.
_ELSEWHERE = (
    *("usr/local/go", "usr/lib/go-*", "usr/lib/golang", "usr/share/go-*", "usr/share/gocode"),
    *("nix/store/*-source", "nix/store/*-recipes", "nix/store/*-go-1.*", "nix/store/*/lib/riido/recipes"),
)


class Hidden(NamedTuple):
    # Folders of which no part may be seen: tasks, plans, the ledger, Git's folder, caches.
    private: frozenset[Path]
    # A profile may show a folder inside it, such as a virtual environment.
    repository: Path


class View(NamedTuple):
    mounts: list[Mount]
    # Each becomes an empty folder.
    covered: list[str]


def _is_below(path: str | Path, roots: Iterable[str]) -> bool:
    return any(Path(path).is_relative_to(root) for root in roots)


def _shown(profile: Profile) -> list[str]:
    folders = dict.fromkeys(
        os.path.abspath(path) for path in (os.path.realpath(sys.base_prefix), *profile.readable)
    )
    return [folder for folder in folders if not _is_below(folder, _SYSTEM)]


def search_path(profile: Profile) -> list[str]:
    """The folders of the caller's PATH that exist for the agent too."""
    folders = dict.fromkeys((*os.get_exec_path(), "/usr/local/bin", "/usr/bin", "/bin"))
    return [folder for folder in folders if _is_below(folder, (*_SYSTEM, *_shown(profile)))]


def path_inside(profile: Profile, program: Path) -> str | None:
    """How the agent reaches a program of this machine, if it can. A link keeps its name where it works."""
    roots, real = (*_SYSTEM, *_shown(profile)), program.resolve()
    if not _is_below(real, roots):
        return None
    return str(program if _is_below(program, roots) else real)


@cache
def _other_copies() -> list[Path]:
    return [path.resolve() for pattern in _ELSEWHERE for path in Path("/").glob(pattern)]


def _covers(root: str, folders: set[Path]) -> Iterator[str]:
    real = Path(root).resolve()
    below = {folder for folder in folders if real in folder.parents and folder.is_dir()}
    return (str(root / folder.relative_to(real)) for folder in below if below.isdisjoint(folder.parents))


def _require_showable(folder: str, hidden: Hidden) -> None:
    real = Path(folder).resolve()
    if not real.is_dir():
        raise Refusal("bad_path", f"{folder}, named in `readable`, is not a folder", "Check the path.")
    if any(Path(taken).is_relative_to(folder) for taken in _TAKEN):
        raise Refusal("not_readable", f"{folder} has another use in the sandbox", "Name a folder inside it.")
    if real == hidden.repository or not hidden.private.isdisjoint((real, *real.parents)):
        message = f"{folder} would show the agent a task, the ledger or their history"
        raise Refusal("not_readable", message, "Move the agent's files, or list them in `files`.")


def of(profile: Profile, hidden: Hidden) -> View:
    for folder in profile.readable:
        _require_showable(os.path.abspath(folder), hidden)
    folders, shown = {*hidden.private, hidden.repository, *_other_copies()}, _shown(profile)
    roots = [root for root in _SYSTEM if not os.path.islink(root)] + shown
    covered = {cover for root in roots for cover in _covers(root, folders)}
    return View([Mount(Path(folder), folder) for folder in shown], sorted(covered))
