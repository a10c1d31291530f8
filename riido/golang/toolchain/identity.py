"""A toolchain's identity: its tools and its standard library's source.

The official archive and the official toolchain module have the same identity. They differ only in
top-level folders that no build reads, and in `go.mod` files, which the module names `_go.mod`.
"""

import os
from array import array
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from riido.core import cache, files, records
from riido.core.cache.inventory import boot_id
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal
from riido.golang import layout

_COVERED = ("VERSION", "go.env", "bin/go", "bin/gofmt", "lib/", "pkg/include/", "pkg/tool/", "src/")


@dataclass
class _Stamp:
    """What was hashed, and how those files and their folders stood at the time."""

    identity: str
    names: list[str]
    state: str


def as_in_archive(name: str) -> str:
    return name.replace("/_go.mod", "/go.mod")


def _is_unused(folder: str) -> bool:
    return folder in ("api", "doc", "misc", "test", "src/cmd") or folder.endswith("/testdata")


def _state(root: Path, names: list[str]) -> str:
    """No write escapes a file's change time, and no new file escapes its folder's. A power cut can."""
    try:
        statuses = [os.stat(f"{root}/{name}") for name in names]
    except OSError:
        return ""
    numbers = array("q", [status.st_ctime_ns ^ status.st_size for status in statuses])
    return key(boot_id(), numbers.tobytes())


def _measure(root: Path) -> _Stamp:
    found = [name for name, _ in files.walk(root, _is_unused) if name.startswith(_COVERED)]
    covered = [name for name in found if not layout.is_test_file(name)]
    folders: set[str] = set()
    for name in found:
        folders.update(map(str, Path(name).parents))
    names = [*covered, *sorted(folders)]
    # Taken before the files are read, so that a write meanwhile shows next time.
    state = _state(root, names)
    digests = {as_in_archive(name): key((root / name).read_bytes()) for name in sorted(covered)}
    return _Stamp(tree_digest(digests), names, state)


def identity_of(root: Path) -> str:
    """Hash a toolchain, or recall its hash if none of its files has been touched since."""
    path = cache.root() / "stamps" / f"{key(str(root))}.json"
    with suppress(Refusal):
        stamp = records.read(path, _Stamp)
        if stamp.state and stamp.state == _state(root, stamp.names):
            return stamp.identity
    stamp = _measure(root)
    files.write_atomic(path, records.compact(stamp), replace=True)
    return stamp.identity
