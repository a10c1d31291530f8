"""A module made ready, once, for many builds of changed copies.

Its cache entry holds the files, the go command's answers, and whatever was compiled from unchanged
files. Test sources that code under test must not read are kept apart from the tree.
"""

import os
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, files, records
from riido.core.digests import key
from riido.core.records import Record
from riido.golang.plan import Plan
from riido.golang.toolbox import Toolbox
from riido.golang.toolchains import Toolchain

# Changed files by name. None stands for a deleted one.
Changes = Mapping[str, bytes | None]


class Layers(NamedTuple):
    source: Mapping[str, bytes]
    # Laid over the source, and as visible as it is.
    laid: Mapping[str, bytes]
    # Laid over the source for the compiler alone.
    hidden: Mapping[str, bytes]


class _Index(Record):
    layers: list[list[str]]
    modules: str


class StoredTree(Mapping[str, bytes]):
    """A folder's files, each read when it is asked for."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self.folder = folder
        self._names = dict.fromkeys(names)

    def __getitem__(self, name: str) -> bytes:
        self._names[name]
        with open(f"{self.folder}/{name}", "rb", buffering=0) as file:
            return file.read()

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Workspace(NamedTuple):
    """One changed copy of the module, and a folder for what is built from it."""

    tree: Path
    out: Path
    changes: Changes


def archive_name(package: str) -> str:
    """Where a project keeps the compiled form of a package from outside the module."""
    return "archives/" + package.replace("/", ",")


class Project:
    def __init__(
        self,
        toolchain: Toolchain,
        name: str,
        load: Callable[[], Layers],
        *,
        patterns: Sequence[str],
        race: bool,
    ) -> None:
        """`name` must differ whenever the layers, or the code that builds them, do."""

        def dependencies(tree: Mapping[str, bytes]) -> cache.Entry:
            from riido.golang import modules

            return modules.dependencies(toolchain, tree)

        def fill(entry: Path) -> None:
            layers = load()
            for layer, tree in zip(Layers._fields, layers, strict=True):
                files.write_tree(entry / layer, tree)
            for folder in "plans", "archives", "objects":
                files.make_folder(entry / folder)
            modules = dependencies({**layers.source, **layers.laid}).path.name
            files.write_new(
                entry / "index.json", records.compact(_Index([[*tree] for tree in layers], modules))
            )

        self.toolchain, self.patterns, self.race = toolchain, patterns, race
        self.toolbox = Toolbox(toolchain, host_programs=race)
        self._entry = cache.entry("tasks", key(name, toolchain.identity, str(race), *patterns), fill)
        self.path = self._entry.path
        self._read_plan = lru_cache(16)(lambda path: records.read(path, Plan))
        index = records.read(self.path / "index.json", _Index)
        self.source, self.laid, self.hidden = (
            StoredTree(self.path / layer, names)
            for layer, names in zip(Layers._fields, index.layers, strict=True)
        )
        self.visible: Mapping[str, bytes] = ChainMap(self.laid, self.source)  # type: ignore[arg-type]
        self.modules = cache.hold(cache.root() / "modules" / index.modules) or dependencies(self.visible)

    def text_of(self, name: str) -> bytes | None:
        """An unchanged file as the compiler sees it."""
        return (self.hidden if name in self.hidden else self.visible).get(name)

    def plan(self, workspace: Workspace, headers: object) -> Plan:
        """Return the go command's answer, reused while `headers`, all that it depends on, are the same."""
        stored = self.path / "plans" / key(records.compact(headers))
        if stored.exists():
            return self._read_plan(stored)
        from riido.golang.listing import make_plan

        return make_plan(self, workspace, stored)

    @contextmanager
    def workspace(self, changes: Changes) -> Iterator[Workspace]:
        """Unchanged files are hard links, so the tree must only ever be mounted read-only."""
        with cache.scratch() as folder:
            tree, out = files.make_folder(folder / "tree"), files.make_folder(folder / "out")
            # Under root the tools are another user. The cache's own folder keeps everyone else out.
            out.chmod(0o777)
            made = {""}
            for name in {*self.source, *self.laid, *changes}:
                if (content := changes.get(name, b"")) is None:
                    continue
                if (parent := name.rpartition("/")[0]) not in made:
                    made.add(parent)
                    files.make_folder(tree / parent)
                if name in changes:
                    files.write_new(f"{tree}/{name}", content)
                else:
                    layer = self.laid if name in self.laid else self.source
                    os.link(f"{layer.folder}/{name}", f"{tree}/{name}")
            for parent in {name.rpartition("/")[0] for name in self.hidden} - made:
                files.make_folder(tree / parent)
            yield Workspace(tree, out, changes)
