"""The modules that some go.mod files pin, as a sandbox sees them: those, and no other version or module.

Every pinned module is downloaded, so that a candidate may import any of them offline. A module is
unpacked when a job first needs it, once for all tasks, and is mounted by itself.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from riido.core import cache, files, forks, records
from riido.core.cache import inventory
from riido.core.cache.pool import TreeWriter
from riido.core.cache.uses import Uses
from riido.core.digests import key, tree_digest
from riido.core.errors import RiidoError, Unavailable
from riido.golang.command import GOMODCACHE
from riido.golang.modules import archives, fetching, store
from riido.golang.modules.archives import Module
from riido.golang.modules.module_tree import Pins
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount

_LIST = "modules.json"
# As the go command leaves them.
_FILE_MODE = 0o444


def _is_whole(entry: Path) -> bool:
    return inventory.check(entry, cache.record_of(entry)) is not None


@lru_cache(4096)
def _check_of(entry: Path) -> inventory.Rationed:
    """The tasks of one repository share most modules, and each has many, so a check gets little time."""
    return inventory.Rationed(partial(_is_whole, entry), cheap_seconds=0.0005, rest=5000)


def _entry_name(module: Module) -> str:
    return key(*module)


def _download(
    toolchain: Toolchain, wanted: Sequence[Pins], proxy: Mapping[str, str], entry: Path, *, borrows: bool
) -> None:
    texts = [text for pins in wanted for name, text in pins.files.items() if name.endswith(".sum")]
    listed = {module for text in texts for module in store.listed_in(text)}
    with cache.scratch() as fetched:
        if borrows:
            store.lend(listed, fetched)
        # The go command unpacks no module whose folder is there.
        for module in listed:
            if "/" not in module.version:
                os.makedirs(fetched / module.folder, exist_ok=True)
        try:
            answers = [each for pins in wanted for each in fetching.download(toolchain, pins, fetched, proxy)]
        except Unavailable:
            # The next try then starts where this one stopped.
            store.keep(fetched)
            raise
        store.keep(fetched)
        modules = sorted({Module(each["Path"], each["Version"], each["Sum"]) for each in answers})
        # go.sum may list versions that are not required.
        of_modules = {module.download(suffix) for module in modules for suffix in store.KEPT}
        for name in store.downloaded(fetched):
            if name not in of_modules and not name.endswith((".mod", ".info")):
                os.unlink(fetched / name)
        files.make_folder(entry / "cache")
        (fetched / archives.DOWNLOADED).rename(entry / archives.DOWNLOADED)
    files.write_new(entry / _LIST, records.compact(modules))


def _fill(toolchain: Toolchain, wanted: Sequence[Pins], entry: Path) -> None:
    download = partial(_download, toolchain, wanted)
    for proxy in store.as_proxy(), fetching.USERS_PROXY:
        with suppress(RiidoError):
            download(proxy, entry, borrows=True)
            return
    # Something in the store may be damaged.
    download(fetching.USERS_PROXY, entry, borrows=False)


class PinnedModules:
    """Thread-safe. A module is named by its folder in the module cache."""

    def __init__(self, toolchain: Toolchain, wanted: Iterable[Pins | None]) -> None:
        distinct = {key(pins.root.named(""), tree_digest(pins.files)): pins for pins in wanted if pins}
        self.name = key(*sorted(distinct))
        self._toolchain = toolchain
        fill = partial(_fill, toolchain, list(distinct.values()))
        self._entry = cache.entry("requirements", self.name, fill, unchecked=".zip")
        self._uses = Uses(self._entry)
        modules = records.read(self._entry.path / _LIST, list[Module])
        self._modules = {module.folder: module for module in modules}
        self._by_path: dict[str, set[str]] = {}
        for folder, module in self._modules.items():
            self._by_path.setdefault(module.path, set()).add(folder)
        for pins in distinct.values():
            for path, stand_in in pins.replacements:
                self._by_path.setdefault(path, set()).update(self._by_path.get(stand_in, ()))
        # Those that the go command has needed so far, which each of its jobs then sees.
        self.needed: set[str] = set()
        self._unpacked: dict[str, Path] = {}
        self._checks: list[Callable[[], bool]] = [self._entry.check]
        self._check = inventory.Rationed(partial(inventory.all_pass, self._checks))
        self._whole: cache.Entry | None = None
        self._opening = forks.ThreadLock()

    def is_intact(self) -> bool:
        return self._check()

    def holds(self, path: str, version: str) -> bool:
        return Module(path, version, "").folder in self._modules

    def providing(self, import_paths: Iterable[str]) -> list[str]:
        """The go command looks for a package in each module whose path starts its own."""
        paths = {path.partition(" ")[0] for path in import_paths}
        prefixes = paths.union(*map(files.folders_of, paths))
        return sorted({folder for path in prefixes & self._by_path.keys() for folder in self._by_path[path]})

    def at_hand(self) -> set[str]:
        """Those that some task has had unpacked."""
        kind = cache.root() / "unpacked"
        modules = self._modules.items()
        return {folder for folder, module in modules if os.path.exists(f"{kind}/{_entry_name(module)}")}

    def _unpack(self, module: Module, entry: Path) -> None:
        archive = self._entry.path / module.download(".zip")

        def unpack() -> None:
            files.remove_tree(entry)
            archives.read(archive, module, partial(TreeWriter(entry).write, mode=_FILE_MODE))

        with suppress(archives.Damaged):
            unpack()
            return
        store.fetch_again(self._toolchain, module, self._entry.path)
        try:
            unpack()
        except archives.Damaged as error:
            message = f"{archive} is damaged, and fetching it again did not repair it"
            raise Unavailable("cache_damaged", message, "Check the disk.") from error

    def _place(self, folder: str) -> Path:
        if folder not in self._unpacked:
            module = self._modules[folder]
            # There may be more modules than descriptors, so the entry of the requirements holds them.
            self._uses.add([f"unpacked/{_entry_name(module)}"])
            path = self._entry.path.parent.parent / "unpacked" / _entry_name(module)
            check = _check_of(path)
            if not (path.exists() and check()):
                cache.entry("unpacked", path.name, partial(self._unpack, module))
            self._checks.append(check)
            self._unpacked[folder] = path
        return self._unpacked[folder]

    def mounts(self, folders: Iterable[str]) -> list[Mount]:
        """A module cache in which these modules are unpacked."""
        unpacked = [Mount(self._place(folder), f"{GOMODCACHE}/{folder}") for folder in sorted(folders)]
        return [Mount(self._entry.path / "cache", f"{GOMODCACHE}/cache"), *unpacked]

    def on_host(self, path: str) -> Path:
        """Where a file or a folder is, given the path at which a sandbox sees it."""
        module, _, rest = path.removeprefix(f"{GOMODCACHE}/").partition("@")
        version, _, name = rest.partition("/")
        return self._place(f"{module}@{version}") / name

    def _link_all(self, entry: Path) -> None:
        for folder, module in self._modules.items():
            unpacked = self._place(folder)
            files.make_folder(entry / folder)
            for name in map(os.fsdecode, inventory.names_in(os.fsencode(unpacked))):
                if os.path.isdir(f"{unpacked}/{name}"):
                    files.make_folder(entry / folder / name)
                else:
                    os.link(f"{unpacked}/{name}", f"{entry}/{folder}/{name}")
            try:
                archives.read(self._entry.path / module.download(".zip"), module, lambda _name, _data: None)
            except archives.Damaged:
                store.fetch_again(self._toolchain, module, self._entry.path)
        for name in store.downloaded(self._entry.path):
            store.link(self._entry.path, entry, name)
        # With these, the downloads can serve as a proxy.
        for module in self._modules.values():
            with (entry / module.download(".zip")).with_name("list").open("a") as versions:
                os.fchmod(versions.fileno(), 0o644)
                versions.write(f"{module.version}\n")

    def whole(self) -> cache.Entry:
        """One folder with every module unpacked, for a go command that may be asked for anything."""
        with self._opening:
            if self._whole is None:
                self._whole = cache.entry("views", self.name, self._link_all)
                self._checks.append(self._whole.check)
                cache.trim_when_due()
            return self._whole

    def whole_mounts(self) -> list[Mount]:
        return [Mount(self.whole().path, GOMODCACHE)]
