"""Fetch Go modules once, so that all later work is offline."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from riido.core import cache, files
from riido.golang.modules import archives, fetching, store
from riido.golang.modules.archives import Module
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.modules.pinned import PinnedModules
from riido.golang.toolchain.releases import Toolchain


def _files_in(modules: Path, module: Module) -> dict[str, bytes]:
    tree: dict[str, bytes] = {}
    archives.read(modules / module.download(".zip"), module, tree.__setitem__)
    return dict(sorted(tree.items()))


def module_tree(toolchain: Toolchain, module: str, version: str, checksum: str) -> dict[str, bytes]:
    """Return a published module's files, if they have the given `h1:` sum."""
    wanted = Module(module, version, checksum)
    with cache.scratch() as folder:
        if files.is_inside(wanted.download(".zip")):
            store.lend([wanted], folder)
            with suppress(archives.Damaged):
                return _files_in(folder, wanted)
        return _files_in(folder, store.fetch_again(toolchain, wanted, folder))


def requirements(toolchain: Toolchain, go_mod: bytes, imports: Sequence[str]) -> tuple[bytes, bytes]:
    """Return a go.mod and a go.sum that pin the latest modules which provide these packages."""
    with cache.scratch() as folder:
        files.write_tree(folder, {"go.mod": go_mod, "go.sum": b""})
        fetching.fetch(toolchain, ["get", "--", *imports], folder, folder / ".modules", fetching.USERS_PROXY)
        store.keep(folder / ".modules")
        return (folder / "go.mod").read_bytes(), (folder / "go.sum").read_bytes()


def dependencies(toolchain: Toolchain, tree: Mapping[str, bytes], module: str | Root = "") -> cache.Entry:
    """Return a module cache that holds what the module in a folder, or a workspace, requires."""
    root = Root(module) if isinstance(module, str) else module
    return PinnedModules(toolchain, [ModuleTree.of(toolchain, tree).pins(root)]).whole()
