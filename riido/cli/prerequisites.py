"""Whether this machine has what riido needs, and the remedy for what it lacks."""

import os
import sys
from collections.abc import Callable, Iterator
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
from riido.sandbox import installation, shortages, turns


class Prerequisite(NamedTuple):
    name: str
    # What only some commands need is `absent`, and not `failed`.
    state: Literal["ok", "failed", "absent"]
    detail: str
    remedy: str = ""


def _linux() -> str:
    if sys.platform != "linux":
        raise Unavailable("not_linux", "riido runs code on Linux only", "Use a Linux machine, a VM or WSL 2.")
    return sys.platform


def _version_of(program: str) -> str:
    return process.run([program, "--version"]).stdout.decode().strip()


def _git() -> str:
    if not process.find_program("git"):
        raise Unavailable("program_missing", "git is not on PATH", "Install git.")
    return _version_of("git")


def _cache() -> str:
    with cache.scratch():
        return str(cache.root())


def _limits() -> str:
    shortages.require_limits(toolbox.LIMITS)
    return f"{min(processors(), turns.places())} running at once, {turns.places()} with those asleep"


def _sandbox() -> str:
    sandbox.run(sandbox.Job([os.path.realpath("/bin/sh"), "-c", ":"], host_programs=True))
    return _version_of(installation.program())


def _go(release: str | None) -> str:
    toolchain = releases.find(release)
    detail = f"{toolchain.release} at {toolchain.root}"
    if not toolchain.pinned:
        detail += ", which is not pinned"
    return detail


def _extra(module: str, extra: str, purpose: str) -> str:
    if not find_spec(module):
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
    yield _checked("sandbox", _sandbox)
    yield _checked("go", lambda: _go(go))
    yield _checked("c compiler", c_compiler, is_required=False)
    yield _checked("dask", lambda: _extra("distributed", "dask", "batch --scheduler"), is_required=False)
    yield _checked(
        "assessor", lambda: _extra("pydantic_ai", "assessor", "adopt --assessor"), is_required=False
    )
