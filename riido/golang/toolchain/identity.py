"""A toolchain's identity: its tools and its standard library's source.

The official archive and the official toolchain module have the same identity. They differ only in
top-level folders that no build reads, and in `go.mod` files, which the module names `_go.mod`.
"""

import os
from array import array
from contextlib import suppress
from pathlib import Path

from riido.core import cache, files, records
from riido.core.cache.inventory import boot_id
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal
from riido.core.records.structs import Record

_COVERED = ("VERSION", "go.env", "bin/go", "bin/gofmt", "lib/", "pkg/include/", "pkg/tool/", "src/")


class _Stamp(Record):
    """What was hashed, and how those files and their folders stood at the time."""

    identity: str
    names: list[str]
    state: str


def _is_unused(folder: str) -> bool:
    return folder in ("api", "doc", "misc", "test", "src/cmd") or folder.endswith("/testdata")


def _state(root: Path, names: list[str]) -> str:
    """No write escapes a file's change time, and no new file escapes its folder's. A power cut can."""
    descriptor = os.open(root, os.O_PATH)
    try:
        statuses = [os.stat(name, dir_fd=descriptor) for name in names]
    except OSError:
        return ""
    finally:
        os.close(descriptor)
    return key(boot_id(), array("q", [status.st_ctime_ns ^ status.st_size for status in statuses]).tobytes())


def _measure(root: Path) -> _Stamp:
    found = [name for name, _ in files.walk(root, _is_unused) if name.startswith(_COVERED)]
    covered = [name for name in found if not name.endswith("_test.go")]
    names = [*covered, *sorted({str(folder) for name in found for folder in Path(name).parents})]
    state = _state(root, names)
    contents = {
        name.replace("/_go.mod", "/go.mod"): key((root / name).read_bytes()) for name in sorted(covered)
    }
    return _Stamp(tree_digest(contents), names, state)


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
