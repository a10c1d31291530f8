"""Find a program of the machine at a path that works inside the sandbox."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.system.process import programs_on_path
from riido.sandbox import Mount
from riido.sandbox.bubblewrap import is_among_host_programs

# A link to one of these has a compiler's name, and runs the next program of that name on PATH.
_COMPILER_CACHES = ("ccache", "sccache", "distcc", "icecc")
_SIGNS_OF_A_COMPILER = ("lib/gcc", "libexec/gcc", "lib/clang")
# The rest of a prefix may hold settings, credentials and other environments.
_PARTS_OF_A_PREFIX = (
    *("bin", "include", "lib", "lib64", "libexec", "*-linux-*"),
    *("share/pkgconfig", "share/swig"),
)
# riido may be installed there, with its tasks' contracts.
_PYTHON_PACKAGES = "lib*/python*/site-packages"


class SystemProgram(NamedTuple):
    path: str
    # What the sandbox must show besides `Job.host_programs`.
    mounts: tuple[Mount, ...] = ()


def _steps(path: str) -> Iterator[str]:
    """A path, and each place to which its links lead. The path must exist, or they could go round."""
    while True:
        yield path
        folder, name = os.path.split(path)
        real_folder = os.path.realpath(folder)
        path = os.path.join(real_folder, name)
        yield path
        if not os.path.islink(path):
            return
        path = os.path.normpath(os.path.join(real_folder, os.readlink(path)))


def _entrance(path: str, shown_folders: tuple[str, ...] = ()) -> str | None:
    """The first step from which the sandbox can follow all the rest. Some programs go by their name."""
    entrance = None
    for step in _steps(path):
        if is_among_host_programs(step) or step.startswith(shown_folders):
            entrance = entrance or step
        else:
            entrance = None
    return entrance


def _compiler_prefix(path: str) -> Path | None:
    """The folder into which a C compiler was installed, such as conda's, if it holds the program."""
    folder = Path(path).resolve().parent
    if folder.name == "bin" and any((folder.parent / sign).is_dir() for sign in _SIGNS_OF_A_COMPILER):
        return folder.parent
    return None


def _mounts_of(prefix: Path) -> tuple[Mount, ...]:
    mounts = []
    for pattern in _PARTS_OF_A_PREFIX:
        for part in sorted(prefix.glob(pattern)):
            if part.is_dir() and part.resolve().is_relative_to(prefix):
                mounts.append(Mount(part.resolve(), str(part)))
    for packages in sorted(prefix.glob(_PYTHON_PACKAGES)):
        # conda links python3.1 to python3.11, and bubblewrap cannot mount through every link.
        if not packages.parent.is_symlink():
            mounts.append(Mount(files.make_folder(cache.root() / "empty"), str(packages)))
    return tuple(mounts)


def _on_path(name: str) -> Iterator[str]:
    for path in programs_on_path(name):
        is_stand_in = name not in _COMPILER_CACHES and Path(path).resolve().name in _COMPILER_CACHES
        if not is_stand_in:
            yield os.path.normpath(path)


def system_folders() -> list[str]:
    """The folders on the caller's PATH that `Job.host_programs` shows."""
    folders = []
    for folder in dict.fromkeys(map(os.path.normpath, filter(os.path.isabs, os.get_exec_path()))):
        real = os.path.realpath(folder)
        if is_among_host_programs(real):
            folders.append(folder if is_among_host_programs(folder) else real)
    return folders


def _is_in_system_folder(path: str) -> bool:
    return is_among_host_programs(os.path.realpath(os.path.dirname(path)))


def in_system(name: str) -> SystemProgram | None:
    """One of the system's own programs. A link from another folder counts only if they have no such name."""
    for path in sorted(_on_path(name), key=_is_in_system_folder, reverse=True):
        if entrance := _entrance(path):
            return SystemProgram(entrance)
    return None


def beside_compiler(name: str) -> SystemProgram | None:
    """The first on PATH that lies in a compiler's own prefix."""
    for path in _on_path(name):
        prefix = _compiler_prefix(path)
        if prefix and (entrance := _entrance(path, (f"{prefix}/bin/",))):
            return SystemProgram(entrance, _mounts_of(prefix))
    return None


def find(name: str) -> SystemProgram | None:
    """The system's own comes first, since the sandbox then shows less."""
    return in_system(name) or beside_compiler(name)
