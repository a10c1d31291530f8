"""The programs that cgo and the race detector need, which come from the machine and not from Go."""

import os
from collections.abc import Iterable

from riido.core.errors import Unavailable

# The C++ compiler that goes with each C compiler.
CXX_COMPILERS = {"gcc": "g++", "cc": "c++", "clang": "clang++"}
# A sandbox shows no program from any other place.
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/nix/store/")


def _find(name: str) -> str | None:
    for given in filter(os.path.isabs, os.get_exec_path()):
        path = f"{os.path.realpath(given)}/{name}"
        if path.startswith(_SYSTEM_FOLDERS) and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def _require(name: str) -> str:
    if path := _find(name):
        return path
    message = f"the task is built with cgo and needs {name}, which is not among the system's programs on PATH"
    raise Unavailable("no_c_compiler", message, f"Install {name}.")


def c_compiler() -> str:
    """The path of whichever this machine has."""
    for name in CXX_COMPILERS:
        if path := _find(name):
            return path
    raise Unavailable("no_c_compiler", "tasks with cgo or `race = true` need a C compiler", "Install gcc.")


def variables(compiler: str | None, others: Iterable[str]) -> dict[str, str]:
    """The go command's settings for these programs, or for any C compiler. Raises if one is missing."""
    path = _require(compiler) if compiler else c_compiler()
    # The compiler looks for the assembler and the linker on PATH.
    folders = [*map(os.path.dirname, [path, *map(_require, others)]), "/usr/bin", "/bin"]
    return {
        "CGO_ENABLED": "1",
        "CC": path,
        "CXX": CXX_COMPILERS.get(os.path.basename(path), "c++"),
        "PATH": ":".join(dict.fromkeys(folders)),
    }
