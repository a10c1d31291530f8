"""A module made ready, once, for many builds of changed copies.

Its cache entry holds the files, and a store of the go command's answers and of what was compiled from
unchanged files. Test sources that code under test must not read are kept apart from the tree.
"""

import os
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from riido.core import cache, files, records
from riido.core.digests import key
from riido.core.shipped import code_digest
from riido.core.special_files import SpecialFiles
from riido.golang import layout
from riido.golang.build.plan import Binary
from riido.golang.build.store import HashedFile, ObjectStore
from riido.golang.facts import embeds
from riido.golang.modules import downloads, go_mod
from riido.golang.modules.go_mod import GoMod, GoMods
from riido.golang.testing.testrun import BuiltTests
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain

T = TypeVar("T")
# Changed files by name. None stands for a deleted one.
Changes = Mapping[str, bytes | None]
# The digest of each file, by layer and name.
_INDEX = "index.json"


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


def _write_layers(load: Callable[[], Layers], special: SpecialFiles, entry: Path) -> None:
    index = {}
    for layer, tree in load()._asdict().items():
        files.write_tree(entry / layer, tree)
        for name in tree.keys() & special.executables:
            (entry / layer / name).chmod(0o755)
        index[layer] = {name: key(data) for name, data in tree.items()}
    files.write_new(entry / _INDEX, records.compact(index))


class Project:
    def __init__(
        self,
        toolchain: Toolchain,
        name: str,
        load: Callable[[], Layers],
        *,
        patterns: Sequence[str],
        race: bool,
        special: SpecialFiles,
    ) -> None:
        """`name` must differ whenever the layers, or the code that builds them, do."""
        self.toolchain = toolchain
        self.patterns = patterns
        self.race = race
        self.special = special
        self.toolbox = Toolbox(toolchain, host_programs=race)

        entry_name = key(name, toolchain.identity, str(race), records.digest(special), *patterns)
        self._entry = cache.entry("tasks", entry_name, partial(_write_layers, load, special))
        path = self._entry.path
        self.store = ObjectStore(path / "objects")
        index = records.read(path / _INDEX, dict[str, dict[str, str]])
        self.source = StoredTree(path / "source", index["source"])
        self.laid = StoredTree(path / "laid", index["laid"])
        self.hidden = StoredTree(path / "hidden", index["hidden"])
        self.visible: Mapping[str, bytes] = ChainMap(self.laid, self.source)  # type: ignore[arg-type]

        self.go_mods = GoMods(self.source, self._read_go_mod)
        self.modules = downloads.dependencies(toolchain, self.visible)
        # Projects with the same requirements share a library, so a new one seldom has to ask the go command.
        library_name = key("library", code_digest(), toolchain.identity, str(race), self.modules.path.name)
        self._library_entry = cache.entry("tasks", library_name)
        self.library = ObjectStore(self._library_entry.path)

    def is_intact(self) -> bool:
        """If not, opening the project again repairs it. The stores check each file as they hand it out."""
        return self._entry.is_intact() and self.modules.is_intact()

    def visible_layer(self, name: str) -> StoredTree:
        return self.laid if name in self.laid else self.source

    def text_of(self, name: str) -> bytes | None:
        """An unchanged file as the compiler sees it."""
        if name in self.hidden:
            return self.hidden[name]
        return self.visible.get(name)

    def recall(self, name: str, kind: type[T]) -> T | None:
        """What `remember` kept under that name."""
        kept = self.store.get(name, f"record of {kind.__name__}")
        if kept is None:
            return None
        return records.read(Path(kept.path), kind)

    def remember(self, name: str, record: object) -> None:
        with cache.scratch() as folder:
            files.write_new(folder / name, records.compact(record))
            self.store.put(name, HashedFile.of(folder / name))

    def recall_or_make(self, name: str, kind: type[T], make: Callable[[], T]) -> T:
        record = self.recall(name, kind)
        if record is None:
            record = make()
            self.remember(name, record)
        return record

    def _read_go_mod(self, text: bytes) -> GoMod:
        return self.recall_or_make(key("go.mod", text), GoMod, partial(go_mod.read, self.toolchain, text))

    def embed_patterns(self, names: Sequence[str]) -> list[str]:
        """The `//go:embed` patterns in these Go files of the source."""
        find = partial(embeds.find_patterns, self.toolbox, self.source, names)
        return self.recall_or_make(key("embeds", *names), list[str], find)

    def _write_tree(self, tree: Path, changes: Changes) -> None:
        changed = {name: content for name, content in changes.items() if content is not None}
        unchanged = {*self.source, *self.laid} - changes.keys()
        # A package may have hidden files and no others.
        for folder in set(map(layout.folder_of, [*changed, *unchanged, *self.hidden, *self.special.links])):
            files.make_folder(tree / folder)
        for name, content in changed.items():
            files.write_new(f"{tree}/{name}", content, 0o755 if name in self.special.executables else 0o644)
        for name in unchanged:
            os.link(f"{self.visible_layer(name).folder}/{name}", f"{tree}/{name}")
        # Last, so that nothing is ever written through one.
        for name, target in self.special.links.items():
            os.symlink(target, f"{tree}/{name}")

    @contextmanager
    def workspace(self, changes: Changes) -> Iterator[Workspace]:
        """Unchanged files are hard links, so the tree must only ever be mounted read-only."""
        with cache.scratch() as folder:
            tree = files.make_folder(folder / "tree")
            self._write_tree(tree, changes)
            out = files.make_folder(folder / "out")
            # Under root the tools are another user. The cache's own folder keeps everyone else out.
            out.chmod(0o777)
            yield Workspace(tree, out, changes)

    def built_tests(self, workspace: Workspace, binary: Binary, program: Path) -> BuiltTests:
        return BuiltTests(
            program,
            binary.package,
            binary.folder,
            tree=workspace.tree,
            changed_files=workspace.changes,
            goroot=self.toolchain.root,
            modules=self.modules.path,
            race=self.race,
            uses_c_library=self.race,
            go_settings={},
        )
