"""A module made ready, once, for many builds of changed copies.

Its cache entry holds the files, and a store of the go command's answers and of what was compiled from
unchanged files. Test sources that code under test must not read are kept apart from the tree.
"""

import os
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache as remembered
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from riido.core import cache, files, records, special_files
from riido.core.digests import key
from riido.core.shipped import code_digest
from riido.core.special_files import SpecialFiles
from riido.golang import c_tools, layout
from riido.golang.build.plan import Binary
from riido.golang.build.settings import BuildSettings
from riido.golang.build.store import HashedFile, ObjectStore
from riido.golang.command import ENVIRONMENT
from riido.golang.facts import embeds
from riido.golang.modules import downloads, go_mod, go_work, patterns
from riido.golang.modules.go_mod import GoMod, GoMods
from riido.golang.modules.go_work import GoWork
from riido.golang.modules.module_tree import ModuleTree, Root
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
        settings: BuildSettings,
        special: SpecialFiles,
        offer: Callable[[Mapping[str, bytes]], Changes],
    ) -> None:
        """`name` must differ whenever the layers, or the code that builds them, do.

        Given the source, `offer` returns changes to its modules. What those require is at hand too.
        """
        self.toolchain = toolchain
        self.settings = settings
        self.race = settings.race
        self.special = special
        self.toolbox = Toolbox(toolchain, host_programs=settings.race)

        entry_name = key(name, toolchain.identity, repr(settings), repr(special))
        self._entry = cache.entry("tasks", entry_name, partial(_write_layers, load, special))
        path = self._entry.path
        self.store = ObjectStore(path / "objects")
        index = records.read(path / _INDEX, dict[str, dict[str, str]])
        self.source = StoredTree(path / "source", index["source"])
        self.laid = StoredTree(path / "laid", index["laid"])
        self.hidden = StoredTree(path / "hidden", index["hidden"])
        self.visible: Mapping[str, bytes] = ChainMap(self.laid, self.source)  # type: ignore[arg-type]

        self.offered = offer(self.source)
        self.read_go_mod = remembered(self._read_go_mod)
        read_go_work = remembered(self._read_go_work)
        self.go_mods = GoMods(ChangedTree(self.source, self.offered), self.read_go_mod)
        # The modules as the source has them, and last as they are with the offered changes.
        self.module_trees = [ModuleTree(self.visible, self.read_go_mod, read_go_work)]
        if self.offered:
            changed = ChangedTree(self.visible, self.offered)
            self.module_trees.append(ModuleTree(changed, self.read_go_mod, read_go_work))
        self.patterns = patterns.by_root(
            self.module_trees[-1], settings.modules, settings.packages, uses_go_work=settings.uses_go_work
        )
        self.roots = list(self.patterns)
        pins = [tree.pins(root) for tree in self.module_trees for root in self.roots]
        self.has_dependencies = any(pins)
        self.modules = downloads.module_cache(toolchain, pins)
        # Projects with the same requirements share a library, so a new one seldom has to ask the go command.
        library_name = key(
            "library", code_digest(), toolchain.identity, self.modules.path.name, *settings.flags
        )
        self._library_entry = cache.entry("tasks", library_name)
        self.library = ObjectStore(self._library_entry.path)

    def is_intact(self) -> bool:
        """If not, opening the project again repairs it. The stores check each file as they hand it out."""
        return self._entry.is_intact() and self.modules.is_intact()

    def visible_layer(self, name: str) -> StoredTree:
        return self.laid if name in self.laid else self.source

    def real_name(self, name: str) -> str:
        """The name that this one comes to through the tree's symbolic links."""
        if not self.special.links:
            return name
        real = special_files.resolve(self.special.links, name)
        return name if real is None else real

    @cached_property
    def links_to(self) -> dict[str, list[str]]:
        """For each file or folder that links lead to, those links."""
        found: dict[str, list[str]] = {}
        for link in self.special.links:
            found.setdefault(self.real_name(link), []).append(link)
        return found

    def text_of(self, name: str) -> bytes | None:
        """An unchanged file as the compiler sees it."""
        name = self.real_name(name)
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

    def _read_go_work(self, text: bytes) -> GoWork:
        return self.recall_or_make(key("go.work", text), GoWork, partial(go_work.read, self.toolchain, text))

    @cached_property
    def built_modules(self) -> set[str]:
        """The folders of all modules of the source that a build may read."""
        found: set[str] = set()
        for tree in self.module_trees:
            found.update(*map(tree.folders_built_from, self.roots))
        return found

    def is_vendored(self, name: str) -> bool:
        return any(name.startswith(root.named("vendor/")) for root in self.roots)

    @cached_property
    def _needs_vendor_flag(self) -> bool:
        """A stand-in that requires nothing leaves the dependencies to vendor/, whatever its go line."""
        if not self.settings.has_stand_in or self.roots != [Root("")] or self.has_dependencies:
            return False
        tree = self.module_trees[0]
        is_from_before_modules = tree.has_vendor(Root("")) and "vendor/modules.txt" not in tree.files
        return is_from_before_modules and not tree.go_mod("").requirements

    def go_settings(self, root: int = 0) -> dict[str, str]:
        """The variables, besides riido's usual ones, under which a go command loads the same modules.

        Tags are left out, since `go test -tags` does not hand them on either.
        """
        found = {}
        if self.roots[root].is_workspace:
            # The go command then looks for the go.work, so a module in a temporary folder stands alone.
            found["GOWORK"] = ""
        if self._needs_vendor_flag:
            found["GOFLAGS"] = f"{ENVIRONMENT['GOFLAGS']} -mod=vendor"
        if self.settings.c_compiler:
            found |= c_tools.variables(self.settings.c_compiler, self.settings.c_tools)
            del found["PATH"]
        return found

    def embed_patterns(self, names: Sequence[str]) -> list[str]:
        """The `//go:embed` patterns in these Go files of the source."""
        find = partial(embeds.find_patterns, self.toolbox, self.source, names)
        return self.recall_or_make(key("embeds", *names), list[str], find)

    def _write_tree(self, tree: Path, changes: Changes) -> None:
        changed = {name: content for name, content in changes.items() if content is not None}
        unchanged = {*self.source, *self.laid} - changes.keys()
        for root in self.roots:
            sums = root.named("go.work.sum")
            # The go command needs a place for the sums that it adds.
            if root.is_workspace and sums not in unchanged:
                changed.setdefault(sums, b"")
        # A package may have hidden files and no others.
        names = [*changed, *unchanged, *self.hidden, *self.special.links]
        for folder in {*map(layout.folder_of, names), *(root.folder for root in self.roots)}:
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
            uses_c_library=self.settings.uses_c,
            go_settings=self.go_settings(binary.root),
        )
