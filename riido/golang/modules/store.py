"""The one copy of all that was downloaded, in the layout of a module cache. Others hold hard links to it.

It is never trusted. The go command checks a go.mod against go.sum whenever it reads one, and riido
checks a zip file whenever it reads one. What is damaged fails like what is missing, and is fetched again.
"""

import filecmp
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from riido.core import cache, files
from riido.core.cache import growth, inventory
from riido.core.errors import Refusal, RiidoError
from riido.golang.modules import fetching
from riido.golang.modules.archives import DOWNLOADED, Module
from riido.golang.toolchain.releases import Toolchain

KEPT = (".info", ".mod", ".zip", ".ziphash")
_OF_GO_MOD = "/go.mod"


def folder() -> Path:
    return files.make_folder(cache.root() / cache.DOWNLOADS)


def as_proxy() -> dict[str, str]:
    return {"GOPROXY": (folder() / DOWNLOADED).as_uri(), "GONOPROXY": "none", "GOPRIVATE": "none"}


def link(source: Path, target: Path, name: str) -> None:
    """Give one module cache the other's file, in place of any that it has."""
    old, new = f"{source}/{name}", f"{target}/{name}"
    with suppress(FileNotFoundError):
        if os.path.samefile(old, new):
            return
        os.unlink(new)
    files.make_folder(Path(new).parent)
    # Another process may have done the same meanwhile.
    with suppress(FileExistsError):
        os.link(old, new)


def downloaded(modules: Path) -> list[str]:
    """The names of all files that a module cache has fetched."""
    names = map(os.fsdecode, inventory.names_in(os.fsencode(files.make_folder(modules / DOWNLOADED))))
    return [f"{DOWNLOADED}/{name}" for name in names if "/@v/" in name]


def _are_equal(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other) or filecmp.cmp(one, other, shallow=False)
    except FileNotFoundError:
        return False


def keep(fetched: Path) -> None:
    """Share what a new module cache fetched. It takes the place of any copy that differs."""
    store = folder()
    added = 0
    with cache.exclusive("downloads"):
        for name in downloaded(fetched):
            if not name.endswith(KEPT):
                continue
            if _are_equal(store / name, fetched / name):
                link(store, fetched, name)
            else:
                link(fetched, store, name)
                added += (fetched / name).stat().st_size + growth.BLOCK
    growth.add(added)


def listed_in(go_sum: bytes) -> Iterable[Module]:
    """Only a guess at what the go command will ask for. The version of a go.mod's line ends in `/go.mod`."""
    for line in go_sum.decode(errors="replace").splitlines():
        words = line.split()
        if len(words) == len(Module._fields) and files.is_inside(Module(*words).download(".mod")):
            yield Module(*words)


def lend(modules: Iterable[Module], into: Path) -> None:
    """Give a new module cache what the store has of these, so that the go command need not copy it."""
    store = folder()
    with cache.exclusive("downloads"):
        for module in modules:
            if module.version.endswith(_OF_GO_MOD):
                version = module._replace(version=module.version.removesuffix(_OF_GO_MOD))
                names = [version.download(".mod"), version.download(".info")]
            else:
                names = [module.download(".zip"), module.download(".ziphash")]
                if _recorded_sum(store, module) != module.sum:
                    continue
            for name in names:
                if os.path.exists(f"{store}/{name}"):
                    link(store, into, name)


def _recorded_sum(modules: Path, module: Module) -> str | None:
    with suppress(OSError):
        return (modules / module.download(".ziphash")).read_text(errors="replace").strip()
    return None


def fetch_again(toolchain: Toolchain, module: Module, into: Path) -> Module:
    """Give a module cache a zip file that the go command has just hashed: the store's, or else a new one.

    Returns the module under its version's own name, since the given one may be a query.
    """

    def fetch(proxy: Mapping[str, str]) -> Module:
        with cache.scratch() as scratch:
            files.write_tree(scratch, {"go.mod": b"module scratch\n"})
            args = ["mod", "download", "-json", "--", f"{module.path}@{module.version}"]
            (answer,) = fetching.answers(fetching.fetch(toolchain, args, scratch, scratch / "modules", proxy))
            if answer["Sum"] != module.sum:
                message = f"{module.path}@{module.version} has the sum {answer['Sum']}, not {module.sum}"
                raise Refusal("module_changed", message, "Check the version and the sum.")
            keep(scratch / "modules")
            found = module._replace(version=answer["Version"])
            link(scratch / "modules", into, found.download(".zip"))
            return found

    with suppress(RiidoError):
        return fetch(as_proxy())
    return fetch(fetching.USERS_PROXY)
