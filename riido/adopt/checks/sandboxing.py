"""The sandbox's job that every `verify:` command starts from: its limits, its tools and its build cache."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.adopt import limits
from riido.adopt.checks.host_tools import HostTools
from riido.adopt.snapshot import Snapshot
from riido.core import files
from riido.golang import gocache
from riido.sandbox import Mount

_GO_CACHE = "/run/riido/go-build"
_USERS_GO_CACHE = "/run/riido/users-go-build"


class CheckSettings(NamedTuple):
    seconds: float = 600
    # What the user lets in, besides the tools.
    paths: Sequence[Path] = ()
    variables: Sequence[str] = ()


def _go_cache(users: Path | None, folder: Path) -> list[Mount]:
    """Go must write to its build cache, so it gets a new one that starts from the user's."""
    mounts = [Mount(files.make_folder(folder), _GO_CACHE, "shared")]
    if users:
        gocache.lend(users, _USERS_GO_CACHE, folder)
        mounts.append(Mount(users, _USERS_GO_CACHE))
    return mounts


def job_for(snapshot: Snapshot, settings: CheckSettings, folder: Path) -> sandbox.Job:
    """It has no command yet, and no copy of the commit. `folder` must last as long as the job is used."""
    tools = HostTools(snapshot.repository, settings.paths, settings.variables)
    empty_file = folder / "nothing"
    files.write_new(empty_file, b"")
    empty_folder = files.make_folder(folder / "empty")
    uses_go = any(name.endswith(".go") for name in snapshot.files)
    go_cache = _go_cache(tools.go_cache if uses_go else None, folder / "go")
    return sandbox.Job(
        argv=(),
        mounts=[*tools.mounts(empty_file, empty_folder), *go_cache],
        env={**tools.env, "GOCACHE": _GO_CACHE},
        cwd=str(snapshot.repository),
        limits=sandbox.Limits(
            cpu_seconds=settings.seconds * 2 * (os.cpu_count() or 1),
            wall_seconds=settings.seconds,
            memory_bytes=limits.VERIFY_MEMORY.most,
            processes=4096,
            scratch_bytes=limits.VERIFY_SCRATCH.most,
        ),
        scratch=tools.scratch,
        files=tools.files,
        host_programs=True,
        reads_as_caller=True,
    )
