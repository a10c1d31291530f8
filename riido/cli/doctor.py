"""`riido doctor`."""

import argparse
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec

from riido.cli import output
from riido.core import cache, process
from riido.core.errors import RiidoError, Unavailable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = """example:
  riido doctor

It installs the pinned Go into riido's cache if this machine lacks it.
exit codes: 0 all that is required works, 3 something does not"""
    parser.add_argument("--go", metavar="VERSION", help="check this Go release")
    parser.set_defaults(run=run)


def _linux() -> str:
    if sys.platform != "linux":
        raise Unavailable("not_linux", "riido runs code on Linux only", "Use a Linux machine, a VM or WSL 2.")
    return sys.platform


def _git() -> str:
    if not process.find_program("git"):
        raise Unavailable("program_missing", "git is not on PATH", "Install git.")
    return process.run(["git", "--version"]).stdout.decode().strip()


def _cache() -> str:
    with cache.scratch():
        return str(cache.root())


def _sandbox() -> str:
    from riido import sandbox
    from riido.sandbox import bubblewrap

    sandbox.run(sandbox.Job([os.path.realpath("/bin/sh"), "-c", ":"], host_programs=True))
    return process.run([bubblewrap.program(), "--version"]).stdout.decode().strip()


def _limits() -> str:
    from riido.core.threads import processors
    from riido.golang import toolbox
    from riido.sandbox import shortages, turns

    shortages.require_limits(toolbox.LIMITS)
    return f"{min(processors(), turns.places())} running at once, {turns.places()} with those asleep"


def _go(release: str | None) -> str:
    from riido.golang.toolchain import releases

    toolchain = releases.find(release)
    return f"{toolchain.release} at {toolchain.root}" + ", which is not pinned" * (not toolchain.pinned)


def _c_compiler() -> str:
    from riido.golang.build.listing import c_compiler

    return c_compiler()


def _extra(module: str, extra: str, purpose: str) -> str:
    if not find_spec(module):
        raise Unavailable(
            "no_extra", f"needed only for {purpose}", f'Run `pip install ".[{extra}]"` in a clone.'
        )
    return "installed"


def run(args: argparse.Namespace) -> int:
    checks: list[tuple[str, bool, Callable[[], str]]] = [
        ("system", True, _linux),
        ("git", True, _git),
        ("cache", True, _cache),
        ("limits", True, _limits),
        ("sandbox", True, _sandbox),
        ("go", True, lambda: _go(args.go)),
        ("c compiler", False, _c_compiler),
        ("dask", False, lambda: _extra("distributed", "dask", "batch --scheduler")),
        ("assessor", False, lambda: _extra("pydantic_ai", "assessor", "adopt --assessor")),
    ]
    rows = []
    for name, required, check in checks if sys.platform == "linux" else checks[:1]:
        try:
            state, detail, remedy = "ok", check(), ""
        except RiidoError as error:
            state, detail, remedy = "failed" if required else "absent", str(error), error.remedy
        except OSError as error:
            state, detail, remedy = "failed", str(error), "Set RIIDO_CACHE to a folder that you can write to."
        rows.append({"name": name, "state": state, "detail": output.printable(detail), "remedy": remedy})
        if not args.json:
            output.show(f"{state:<7}{name:<12}{detail}" + f"\n{'':<19}{remedy}" * bool(remedy))
    is_ready = all(row["state"] != "failed" for row in rows)
    if args.json:
        output.show_json({"ok": is_ready, "checks": rows})
    return 0 if is_ready else 3
