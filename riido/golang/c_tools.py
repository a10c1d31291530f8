"""The programs that cgo and the race detector need, which come from the machine and not from Go."""

import os
from collections.abc import Iterable

from riido.core.errors import Unavailable
from riido.golang import system_programs
from riido.golang.system_programs import SystemProgram
from riido.sandbox import Mount

# The C++ compiler that goes with each C compiler.
CXX_COMPILERS = {"gcc": "g++", "cc": "c++", "clang": "clang++"}
# A link may lead to a program of another name, so the go command gets the path where it takes one.
_VARIABLES = {"gfortran": "FC", "pkg-config": "PKG_CONFIG", **dict.fromkeys(CXX_COMPILERS.values(), "CXX")}


def _require(name: str) -> SystemProgram:
    if program := system_programs.find(name):
        return program
    message = f"the task is built with cgo and needs {name}, which is not among the system's programs on PATH"
    raise Unavailable("no_c_compiler", message, f"Install {name}.")


def compiler_name() -> str:
    """Whichever this machine has."""
    for find in system_programs.in_system, system_programs.beside_compiler:
        for name in CXX_COMPILERS:
            if find(name):
                return name
    raise Unavailable("no_c_compiler", "tasks with cgo or `race = true` need a C compiler", "Install gcc.")


def c_compiler() -> str:
    """The path of whichever this machine has."""
    return _require(compiler_name()).path


def variables(compiler: str | None, others: Iterable[str]) -> dict[str, str]:
    """The go command's settings for these programs, or for any C compiler. Raises if one is missing."""
    compiler = compiler or compiler_name()
    path = _require(compiler).path
    found = {"CGO_ENABLED": "1", "CC": path, "CXX": CXX_COMPILERS.get(compiler, "c++")}
    # The compiler looks for the assembler and the linker on PATH.
    folders = [os.path.dirname(path)]
    for name in others:
        other = _require(name).path
        folders.append(os.path.dirname(other))
        if name in _VARIABLES:
            found[_VARIABLES[name]] = other
    found["PATH"] = ":".join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))
    return found


def mounts(compiler: str | None, others: Iterable[str]) -> list[Mount]:
    """What the programs of `variables` need besides `Job.host_programs`. The system's own need nothing."""
    names = [compiler or compiler_name(), *others]
    return list(dict.fromkeys(mount for name in names for mount in _require(name).mounts))
