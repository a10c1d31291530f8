"""A module made ready, once, for many builds of changed copies.

Its cache entry holds the files, and a store of the go command's answers and of what was compiled from
unchanged files. Test sources that code under test must not read are kept apart from the tree.
"""

import os
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from riido.core import cache, files, records
from riido.core.digests import key, tree_digest
from riido.golang.build.overlay import overlay
from riido.golang.build.store import Made, Store
from riido.golang.facts import embeds
from riido.golang.modules import downloads, go_mod
from riido.golang.modules.go_mod import GoMod, GoMods
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain

T = TypeVar("T")
# Changed files by name. None stands for a deleted one.
Changes = Mapping[str, bytes | None]


class Layers(NamedTuple):
    source: Mapping[str, bytes]
    # Laid over the source, and as visible as it is.
    laid: Mapping[str, bytes]
    # Laid over the source for the compiler alone.
    hidden: Mapping[str, bytes]


class StoredTree(Mapping[str, bytes]):
    """A folder's files, each read when it is asked for."""

    def __init__(self, folder: Path, digests: Mapping[str, str]) -> None:
        self.folder, self.digests = folder, digests

    def __getitem__(self, name: str) -> bytes:
        self.digests[name]
        with open(f"{self.folder}/{name}", "rb", buffering=0) as file:
            return file.read()

    def __contains__(self, name: object) -> bool:
        return name in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)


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

        def fill(entry: Path) -> None:
            layers = load()
            for layer, tree in zip(Layers._fields, layers, strict=True):
                files.write_tree(entry / layer, tree)
            files.make_folder(entry / "objects")
            digests = [{name: key(data) for name, data in tree.items()} for tree in layers]
            files.write_new(entry / "index.json", records.compact(digests))

        self.toolchain, self.patterns, self.race = toolchain, patterns, race
        self.toolbox = Toolbox(toolchain, host_programs=race)
        self._entry = cache.entry("tasks", key(name, toolchain.identity, str(race), *patterns), fill)
        self.path = self._entry.path
        self.store = Store(self.path / "objects")
        self._read: Callable[[str, type], object] = lru_cache(16)(
            lambda path, kind: records.read(Path(path), kind)
        )
        index = records.read(self.path / "index.json", list[dict[str, str]])
        self.source, self.laid, self.hidden = (
            StoredTree(self.path / layer, digests)
            for layer, digests in zip(Layers._fields, index, strict=True)
        )
        self.visible: Mapping[str, bytes] = ChainMap(self.laid, self.source)  # type: ignore[arg-type]
        self.go_mods = GoMods(self.source, self._read_go_mod)
        self.modules = downloads.dependencies(toolchain, self.visible)
        # Projects with the same requirements share these, so a new one seldom has to ask the go command.
        alike = key(
            "library", tree_digest(overlay(toolchain)), toolchain.identity, str(race), self.modules.path.name
        )
        self._library_entry = cache.entry(
            "tasks", alike, lambda folder: files.make_folder(folder / "objects")
        )
        self.library = Store(self._library_entry.path / "objects")

    def is_intact(self) -> bool:
        """If not, opening the project again repairs it."""
        held = (self._entry, self._library_entry, self.modules)
        return all(entry.is_intact() for entry in held)

    def text_of(self, name: str) -> bytes | None:
        """An unchanged file as the compiler sees it."""
        return (self.hidden if name in self.hidden else self.visible).get(name)

    def recall(self, name: str, kind: type[T]) -> T | None:
        kept = self.store.get(name, f"record of {kind.__name__}")
        return cast(T, self._read(kept.path, kind)) if kept else None

    def remember(self, name: str, record: object) -> None:
        with cache.scratch() as folder:
            files.write_new(folder / name, data := records.compact(record))
            self.store.put(name, Made(f"{folder}/{name}", key(data)))

    def recall_or_make(self, name: str, kind: type[T], make: Callable[[], T]) -> T:
        if (record := self.recall(name, kind)) is None:
            record = make()
            self.remember(name, record)
        return record

    def _read_go_mod(self, text: bytes) -> GoMod:
        return self.recall_or_make(key("go.mod", text), GoMod, lambda: go_mod.read(self.toolchain, text))

    def embed_patterns(self, names: Sequence[str]) -> list[str]:
        """The `//go:embed` patterns in these Go files of the source."""
        find = partial(embeds.find_patterns, self.toolbox, self.source, names)
        return self.recall_or_make(key("embeds", *names), list[str], find)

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
