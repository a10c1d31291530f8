"""Changed copies of a project's tree.

Linking every file of a large tree takes longer than a small build. So a copy is changed back after
use, and waits in the project's entry as a spare. It moves for each use, and so has no path twice.
"""

import errno
import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files
from riido.core.cache import growth, inventory
from riido.core.digests import key
from riido.core.special_files import SpecialFiles
from riido.golang import layout
from riido.golang.build.storage.trees import INDEX, Changes, StoredLayers, file_mode
from riido.golang.modules.module_tree import Root


class Workspace(NamedTuple):
    """One changed copy of the module, and a folder for what is built from it."""

    tree: Path
    out: Path
    changes: Changes
    # Other texts of some test files, for the compiler alone.
    rewritten: Mapping[str, bytes] = {}

    @property
    def rewritten_folder(self) -> Path:
        return self.out / "rewritten"

    def with_rewritten(self, texts: Mapping[str, bytes]) -> "Workspace":
        if texts:
            files.write_tree(self.rewritten_folder, texts)
        return self._replace(rewritten=texts)


def _count_names(tree: Path) -> int:
    return sum(1 for _ in inventory.names_in(os.fsencode(tree)))


def _keep_one(spares: Path, left_here: set[str]) -> None:
    """Each job that ran at the same time has left a spare."""
    for name in list(left_here)[1:]:
        with suppress(OSError):
            # Under this name it is no spare, for a process that lists them meanwhile.
            files.remove_tree((spares / name).rename(spares.parent / f"surplus-{name}"))


class Workspaces:
    """Safe for many threads and processes."""

    def __init__(self, layers: StoredLayers, special: SpecialFiles, roots: Sequence[Root]) -> None:
        self._layers = layers
        self._special = special
        self._spares = layers.entry.path / "spares"
        # A package may have hidden files and no others.
        lasting = {*map(layout.folder_of, layers.hidden), *(root.folder for root in roots)}
        self._lasting_folders = lasting.union(*map(files.folders_of, lasting))
        # The go command needs a place for the sums that it adds.
        self._sums = [root.named("go.work.sum") for root in roots if root.is_workspace]
        # A repair writes the index again, and a power cut starts a new boot. Either outdates a spare.
        made = inventory.stamp(f"{layers.entry.path}/{INDEX}")
        self._edition = key(made, repr(special), repr(roots))[:16]
        self._left_here: set[str] = set()
        weakref.finalize(self, _keep_one, self._spares, self._left_here)

    def _has(self, name: str) -> bool:
        return name in self._layers.visible_layer(name)

    def _write_unchanged(self, tree: Path) -> int:
        """Returns the number of its files, links and folders."""
        names = {*self._layers.source, *self._layers.laid}
        links = self._special.links
        folders = {"", *self._lasting_folders, *map(layout.folder_of, [*names, *links])}
        folders = folders.union(*map(files.folders_of, folders))
        for folder in sorted(folders):
            os.mkdir(f"{tree}/{folder}")
            os.chmod(f"{tree}/{folder}", 0o755)
        for name in names:
            self._layers.link(name, tree)
        for name, target in links.items():
            os.symlink(target, f"{tree}/{name}")
        growth.add(len(folders) * growth.BLOCK)
        return len(folders) - 1 + len(names) + len(links)

    def _take_spare(self, tree: Path) -> int | None:
        """Returns the same number, or None if there is no sound spare."""
        for name in os.listdir(files.make_folder(self._spares)):
            try:
                os.rename(self._spares / name, tree)
            except FileNotFoundError:
                continue
            edition, size, _ = name.split("-")
            # The entry's inventory covers the content, since the files are the same ones.
            if name in self._left_here or (edition == self._edition and _count_names(tree) == int(size)):
                self._left_here.discard(name)
                return int(size)
            files.remove_tree(tree)
        return None

    def _leave_spare(self, tree: Path, size: int) -> None:
        name = f"{self._edition}-{size}-{os.urandom(8).hex()}"
        self._left_here.add(name)
        tree.rename(self._spares / name)

    def _remove(self, tree: Path, name: str) -> None:
        """The folders that this leaves empty go too."""
        os.unlink(f"{tree}/{name}")
        with suppress(OSError):
            for folder in files.folders_of(name):
                if folder not in self._lasting_folders:
                    os.rmdir(f"{tree}/{folder}")

    def _change(self, tree: Path, changes: Changes) -> None:
        for name in filter(self._has, changes):
            self._remove(tree, name)
        for name, content in changes.items():
            if content is None:
                continue
            if any(folder in self._special.links for folder in files.folders_of(name)):
                raise FileExistsError(errno.EEXIST, "a symbolic link is in the way", name)
            files.make_folder((tree / name).parent)
            files.write_new(f"{tree}/{name}", content, file_mode(name, self._special.executables))

    def _change_back(self, tree: Path, changes: Changes) -> None:
        for name, content in changes.items():
            if content is not None:
                self._remove(tree, name)
        for name in filter(self._has, changes):
            files.make_folder((tree / name).parent)
            self._layers.link(name, tree)

    @contextmanager
    def opened(self, changes: Changes) -> Iterator[Workspace]:
        """Unchanged files are hard links, so the tree must only ever be mounted read-only."""
        written = dict(changes)
        for name in self._sums:
            if changes.get(name) is None and (name in changes or not self._has(name)):
                written[name] = b""
        owner = os.getpid()
        with cache.scratch() as folder:
            tree = folder / "tree"
            size = self._take_spare(tree)
            if size is None:
                size = self._write_unchanged(tree)
            self._change(tree, written)
            out = files.make_folder(folder / "out")
            # Under root the tools are another user. The cache's own folder keeps everyone else out.
            out.chmod(0o777)
            try:
                yield Workspace(tree, out, changes)
            finally:
                if os.getpid() == owner:
                    # It moves first, so that a thread which still builds from it finds nothing.
                    with suppress(OSError):
                        used = tree.rename(folder / "used")
                        self._change_back(used, written)
                        self._leave_spare(used, size)
        cache.trim_when_due()
