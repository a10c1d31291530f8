"""Whether this machine has what riido needs, and the remedy for what it lacks."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Literal, NamedTuple

from riido import sandbox
from riido.core import cache
from riido.core.errors import RiidoError, Unavailable
from riido.core.system import process
from riido.core.system.threads import processors
from riido.core.text import printable
from riido.golang import toolbox
from riido.golang.c_tools import c_compiler
from riido.golang.toolchain import releases
from riido.sandbox import allowances, installation, remedies, shortages, turns

_OLDEST_LINUX, _OLDEST_GIT = (5, 14), (2, 34)
# What each is for, and the modules that it brings.
_EXTRAS = {
    "dask": ("batch --scheduler", "distributed"),
    "assessor": ("adopt --assessor", "pydantic_ai"),
    "serve": ("riido serve", "fastapi", "prometheus_client", "uvicorn"),
    "inspect": ("Inspect's tasks", "inspect_ai"),
}


class Prerequisite(NamedTuple):
    name: str
    # What only some commands need is `absent`, and not `failed`. A `note` tells what only some tasks lack.
    state: Literal["ok", "failed", "absent", "note"]
    detail: str
    remedy: str = ""


def _is_older(version: str, oldest: tuple[int, int]) -> bool:
    found = re.search(r"(\d+)\.(\d+)", version)
    return found is not None and (int(found[1]), int(found[2])) < oldest


def _linux() -> str:
    if sys.platform != "linux":
        remedy = "Use a Linux machine, a VM or WSL 2, or have `riido serve` judge there, with `--server URL`."
        raise Unavailable("not_linux", "riido runs code on Linux only", remedy)
    remedies.require_linux_itself()
    release = os.uname().release
    if _is_older(release, _OLDEST_LINUX):
        remedy = "Use Linux 5.14 or later, or judge on another machine with `--server URL`."
        raise Unavailable("no_sandbox", f"Linux {release} is too old", remedy)
    return f"{sys.platform} {release}"


def _git() -> str:
    if not process.find_program("git"):
        raise Unavailable("program_missing", "git is not on PATH", "Install git.")
    version = process.run(["git", "--version"]).stdout.decode(errors="replace").strip()
    if _is_older(version, _OLDEST_GIT):
        remedy = "Install Git 2.34 or later. If the system has none, `conda install -c conda-forge git` does."
        raise Unavailable("program_missing", f"{version} is too old", remedy)
    return version


def _cache() -> str:
    with cache.scratch():
        return str(cache.root())


def _limits() -> str:
    shortages.require_limits(toolbox.LIMITS)
    return f"{min(processors(), turns.places())} running at once, {turns.places()} with those asleep"


def _sandbox() -> str:
    sandbox.require_working()
    return "bubblewrap " + ".".join(map(str, installation.version()))


def _notes_on_sandbox() -> Iterator[Prerequisite]:
    if not allowances.here().proc:
        missing = allowances.no_proc("some tasks, and the agents Codex and Claude Code, need")
        yield Prerequisite("/proc", "note", missing.message, missing.remedy)


def _go(release: str | None) -> str:
    toolchain = releases.find(release)
    detail = f"{toolchain.release} at {toolchain.root}"
    if not toolchain.pinned:
        detail += ", which is not pinned"
    return detail


def _extra(extra: str) -> str:
    purpose, *modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        remedy = f'Run `pip install ".[{extra}]"` in a clone.'
        raise Unavailable("no_extra", f"needed only for {purpose}", remedy)
    return "installed"


def _checked(name: str, check: Callable[[], str], *, is_required: bool = True) -> Prerequisite:
    try:
        return Prerequisite(name, "ok", printable(check()))
    except RiidoError as error:
        return Prerequisite(name, "failed" if is_required else "absent", printable(str(error)), error.remedy)
    except OSError as error:
        remedy = "Set RIIDO_CACHE to a folder that you can write to."
        return Prerequisite(name, "failed", printable(str(error)), remedy)


def check_each(go: str | None = None) -> Iterator[Prerequisite]:
    """Yield each result as it comes. A pinned Go that is missing is installed, which takes a while."""
    system = _checked("system", _linux)
    yield system
    if system.state != "ok":
        return
    yield _checked("git", _git)
    yield _checked("cache", _cache)
    yield _checked("limits", _limits)
    found = _checked("sandbox", _sandbox)
    yield found
    if found.state == "ok":
        yield from _notes_on_sandbox()
    yield _checked("go", lambda: _go(go))
    yield _checked("c compiler", c_compiler, is_required=False)
    for extra in _EXTRAS:
        yield _checked(extra, partial(_extra, extra), is_required=False)
