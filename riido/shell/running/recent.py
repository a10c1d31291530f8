"""Let `riido task exec` reuse, for a few minutes, what an earlier call found out.

Opening a shell loads the task and checks every file of Go and of the modules. That takes several times
as long as starting a sandbox, and an agent sends many commands.
"""

import os
import pickle
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.cache import folders, inventory
from riido.core.digests import key
from riido.core.shipped import code_digest
from riido.shell.running.ready import ReadyShell

_SECONDS = 300
# The starts of the names of all variables that opening a shell reads.
_VARIABLES = ("PATH", "HOME", "RIIDO_", "GO")


class _Note(NamedTuple):
    shell: ReadyShell
    written: float
    # The stamp of each file that defines the task.
    stamps: dict[str, str]


class Recalled(NamedTuple):
    shell: ReadyShell
    held: list[cache.Entry | None]


def _entries_of(shell: ReadyShell) -> set[Path]:
    root = cache.root()
    sources = [mount.source for mount in shell.job.mounts if mount.source.is_relative_to(root)]
    return {root.joinpath(*source.relative_to(root).parts[:2]) for source in sources}


class RecentShell:
    def __init__(self, task: str, folder: Path) -> None:
        variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
        call = [task, os.path.realpath(task), os.path.realpath(folder), os.geteuid(), variables]
        self._name = key(code_digest(), inventory.boot_id(), ascii(call))
        # These files are never deleted, so names share a bounded set of them.
        self._file = cache.root() / "stamps" / f"shell-{self._name[:3]}"

    def _checksum(self, body: bytes) -> bytes:
        return key(self._name, body).encode()

    def remember(self, shell: ReadyShell, task_files: Iterable[Path]) -> None:
        stamps = {path: inventory.stamp(path) for path in map(os.path.realpath, task_files)}
        body = pickle.dumps(_Note(shell, time.monotonic(), stamps))
        files.write_atomic(self._file, [self._checksum(body), b"\n", body], replace=True, durable=False)

    def recall(self) -> Recalled | None:
        try:
            checksum, _, body = self._file.read_bytes().partition(b"\n")
            # pickle must see neither damaged bytes nor those of another riido.
            if checksum != self._checksum(body):
                return None
            note: _Note = pickle.loads(body)
            is_same_task = all(inventory.stamp(path) == stamp for path, stamp in note.stamps.items())
        except FileNotFoundError:
            return None
        if not (is_same_task and note.shell.has_its_checkout and time.monotonic() - note.written < _SECONDS):
            return None
        held = [folders.hold(entry) for entry in _entries_of(note.shell)]
        return Recalled(note.shell, held) if all(held) else None
