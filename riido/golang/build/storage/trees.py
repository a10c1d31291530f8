"""A project's files in the cache, and changed copies of them.

Test sources that code under test must not read are kept apart from the tree.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files, records
from riido.core.cache.pool import TreeWriter
from riido.core.digests import key

# Changed files by name. None stands for a deleted one.
Changes = Mapping[str, bytes | None]
# The digest of each file, by layer and name.
INDEX = "index.json"


class Layers(NamedTuple):
    source: Mapping[str, bytes]
    # Laid over the source, and as visible as it is.
    laid: Mapping[str, bytes]
    # Laid over the source for the compiler alone.
    hidden: Mapping[str, bytes]


class StoredTree(Mapping[str, bytes]):
    """A folder's files, each read when it is asked for."""

    def __init__(self, folder: Path, digests: Mapping[str, str]) -> None:
        self.folder = folder
        self.digests = digests

    def __getitem__(self, name: str) -> bytes:
        if name not in self.digests:
            raise KeyError(name)
        with open(f"{self.folder}/{name}", "rb") as file:
            return file.read()

    def __contains__(self, name: object) -> bool:
        return name in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)


class ChangedTree(Mapping[str, bytes]):
    """A tree with some changes, without reading the rest of it."""

    def __init__(self, tree: Mapping[str, bytes], changes: Changes) -> None:
        self._tree = tree
        self._changes = changes

    def __getitem__(self, name: str) -> bytes:
        content = self._changes[name] if name in self._changes else self._tree[name]
        if content is None:
            raise KeyError(name)
        return content

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and name in self._changes:
            return self._changes[name] is not None
        return name in self._tree

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, dict.fromkeys([*self._tree, *self._changes]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def file_mode(name: str, executables: Collection[str]) -> int:
    return 0o755 if name in executables else 0o644


def _write_layers(load: Callable[[], Layers], executables: Collection[str], entry: Path) -> None:
    index = {}
    for layer, tree in load()._asdict().items():
        writer = TreeWriter(entry / layer)
        index[layer] = {
            name: writer.write(name, data, file_mode(name, executables)) for name, data in tree.items()
        }
    files.write_new(entry / INDEX, records.compact(index))


class StoredLayers:
    def __init__(self, name: str, load: Callable[[], Layers], executables: Collection[str]) -> None:
        """`name` must differ whenever the layers do."""
        fill = partial(_write_layers, load, set(executables))
        self.entry = cache.entry("tasks", key("layers", name, *sorted(executables)), fill)
        path = self.entry.path
        index = records.read(path / INDEX, dict[str, dict[str, str]])
        self.source = StoredTree(path / "source", index["source"])
        self.laid = StoredTree(path / "laid", index["laid"])
        self.hidden = StoredTree(path / "hidden", index["hidden"])

    def visible_layer(self, name: str) -> StoredTree:
        return self.laid if name in self.laid else self.source

    def link(self, name: str, tree: Path) -> None:
        """Give a tree the file of that name, if there is a visible one."""
        layer = self.visible_layer(name)
        if name in layer:
            os.link(f"{layer.folder}/{name}", f"{tree}/{name}")
