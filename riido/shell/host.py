"""The system's folders as an agent sees them: its programs, less what gives a task away."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store")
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


def is_below(path: str | Path, roots: Iterable[str | Path]) -> bool:
    return any(Path(path).is_relative_to(root) for root in roots)


def search_path(extra: Sequence[str] = ()) -> list[str]:
    """The folders of the caller's PATH that exist for an agent who sees `extra` besides the system's."""
    folders = dict.fromkeys([*os.get_exec_path(), "/usr/local/bin", "/usr/bin", "/bin"])
    return [folder for folder in folders if is_below(folder, [*SYSTEM, *extra])]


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


def covered(hidden: Iterable[Path], extra: Sequence[str] = ()) -> list[str]:
    """The places that must become empty folders, so that neither these nor other copies of Go code show."""
    # A system folder that is a link leads into another one, which is covered there.
    system = [root for root in SYSTEM if not os.path.islink(root)]
    to_hide = {*hidden, *_other_copies()}
    return sorted({place for root in (*system, *extra) for place in _to_cover(root, to_hide)})
