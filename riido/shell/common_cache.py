"""The build cache that serves the warming of all tasks. It is never shown: one task's source solves another.

Each warming borrows all of it. So that this takes no longer after thousands of tasks, a cache that has grown
too large is left to the trim, and a new one starts with what the last task used.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from riido.core import cache, files
from riido.core.cache import build_caches
from riido.core.cache.build_caches import ACTION
from riido.core.digests import key
from riido.golang import gocache
from riido.golang.toolchain.releases import Toolchain

_MOST_UNUSED_ACTIONS = 3000
_LONG_AGO = 1


def _link_used(used: set[str], lender: Path, folder: Path) -> None:
    """Give `folder` these actions, with their outputs."""
    outputs = filter(None, (build_caches.output_of(f"{lender}/{name[:2]}/{name}") for name in used))
    files.make_folder(folder)
    # Outputs come first, so that no action is without its own.
    for name in *outputs, *used:
        if (lender / name[:2] / name).is_file():
            with suppress(FileExistsError):
                os.link(lender / name[:2] / name, files.make_folder(folder / name[:2]) / name)


class CommonCache:
    def __init__(self, toolchain: Toolchain) -> None:
        self._name = f"shells-{key(toolchain.identity)}"
        self._note = cache.record_of(cache.root() / "warm" / self._name, "generation")

    def _generation(self) -> int:
        with suppress(FileNotFoundError, ValueError):
            return int(self._note.read_bytes())
        return 0

    def _open(self, generation: int) -> cache.Entry:
        return gocache.for_lending(f"{self._name}-{generation}")

    def _start_anew(self, generation: int, used: set[str], lender: Path) -> None:
        fresh = self._open(generation)
        _link_used(used, lender, fresh.path)
        files.write_atomic(self._note, str(generation).encode(), replace=True, durable=False)

    @contextmanager
    def lent(self, loan: Path, seen_at: str, keep_in: Path) -> Iterator[Path]:
        """Make `loan` a cache, and yield the folder that a sandbox must show at `seen_at`.

        Afterwards, `keep_in` gets all that the go command read or wrote in the loan, and nothing else.
        """
        with ExitStack() as first_in_turn:
            # Two who both found it empty would each compile all of Go's library.
            first_in_turn.enter_context(cache.exclusive("warming-shells"))
            generation = self._generation()
            lender = self._open(generation)
            if build_caches.entries(lender.path, ACTION):
                first_in_turn.close()
            gocache.lend(lender.path, seen_at, loan)
            # The go command then sets the time of each that it reads.
            for action in build_caches.entries(loan, ACTION):
                os.utime(action, (_LONG_AGO, _LONG_AGO))
            yield lender.path
            gocache.take_back(loan, lender.path)
        actions = build_caches.entries(loan, ACTION)
        used = {action.name for action in actions if action.stat().st_mtime > _LONG_AGO}
        _link_used(used, lender.path, keep_in)
        if len(actions) - len(used) > _MOST_UNUSED_ACTIONS:
            self._start_anew(generation + 1, used, lender.path)
