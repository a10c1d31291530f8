"""Fetch Go modules once, so that all later work is offline.

The caller's proxy settings apply, but `go.sum` or the task's own sum decides what is taken.

The entry `downloads` is read only as a proxy, so the go command hashes all that it takes from there.
What is damaged there fails like what is missing, and is fetched again.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from riido.core import cache, files, records
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.text import excerpt
from riido.golang import host
from riido.golang.modules.module_tree import ModuleTree, Pins, Root
from riido.golang.toolchain.releases import Toolchain

_DOWNLOADED = "cache/download"
_USERS_PROXY: Mapping[str, str] = {}
# No other try or proxy mends these. The last is the version that `go mod tidy` writes for a folder.
_BAD_MODULE_FILES = re.compile(
    r"errors parsing (?:\S*/)?go\.(?:mod|work)|malformed go\.sum|malformed module path"
    r"|listed in go\.work file|appears multiple times in workspace|conflicting replacements"
    r"|used for two different module paths|module declares its path as"
    r"|replacement directory|\(replaced by [./]|-00010101000000-0{12}"
)
_NO_SUCH_VERSION = re.compile(r"(\S+)@\S+: .*(?:404 Not Found|410 Gone|no such file|unknown revision)")


def _complaint(done: CompletedProcess[bytes]) -> str:
    if done.stderr:
        return excerpt(done.stderr)
    # With -json, the go command reports a failure in its answer.
    with suppress(records.Invalid, KeyError):
        return excerpt(records.parse(done.stdout, dict[str, Any])["Error"])
    return excerpt(done.stdout)


def _failure(toolchain: Toolchain, said: str) -> RiidoError:
    """The go command exits with 1 for each of these, so only its words tell them apart."""
    if "checksum mismatch" in said:
        return Refusal("module_changed", f"a module differs from go.sum: {said}")
    if "requires go >=" in said and "but go.work lists" not in said:
        return Refusal("needs_newer_go", f"the module needs a newer Go than {toolchain.release}: {said}")
    if _BAD_MODULE_FILES.search(said):
        remedy = "Correct that file. The source must hold each folder that a `replace` or a `use` names."
        return Refusal("invalid_module", said, remedy)
    return Unavailable("module_unavailable", f"cannot fetch a module: {said}", "Connect to the network once.")


def _fetch(
    toolchain: Toolchain, args: Sequence[str], cwd: Path, into: Path, proxy: Mapping[str, str]
) -> bytes:
    """`proxy` takes the place of the user's own settings."""
    env = {
        "GOEXPERIMENT": "none",
        "GOFLAGS": "-mod=mod -modcacherw",
        "GOROOT": str(toolchain.root),
        "GOSUMDB": "off",
        **proxy,
    }
    done = host.fetch(toolchain.root / "bin/go", args, cwd=cwd, scratch=cwd, into=into, env=env)
    if done.returncode:
        raise _failure(toolchain, _complaint(done))
    return done.stdout


def _as_proxy(downloads: cache.Entry) -> dict[str, str]:
    return {"GOPROXY": (downloads.path / _DOWNLOADED).as_uri(), "GONOPROXY": "none", "GOPRIVATE": "none"}


def _keep(fetched: Path, downloads: cache.Entry) -> None:
    """Copy what a new module cache fetched, over any damaged copy."""
    for name, entry in files.walk(files.make_folder(fetched / _DOWNLOADED)):
        if name.endswith((".info", ".mod", ".zip", ".ziphash")):
            files.write_atomic(downloads.path / _DOWNLOADED / name, Path(entry).read_bytes(), replace=True)


def module_tree(toolchain: Toolchain, module: str, version: str, checksum: str) -> dict[str, bytes]:
    """Return a published module's files, if they have the given `h1:` sum."""
    downloads = cache.entry("modules", "downloads")

    def read(folder: Path, proxy: Mapping[str, str]) -> dict[str, bytes]:
        files.write_tree(folder, {"go.mod": b"module scratch\n"})
        args = ["mod", "download", "-json", "--", f"{module}@{version}"]
        # `go help mod download` gives the keys.
        download = records.parse(_fetch(toolchain, args, folder, folder / "modules", proxy), dict[str, Any])
        if download["Sum"] != checksum:
            message = f"{module}@{version} has the sum {download['Sum']}, not {checksum}"
            raise Refusal("module_changed", message, "Check the version and the sum.")
        return files.read_tree(Path(download["Dir"]))

    with cache.scratch() as folder, suppress(RiidoError):
        return read(folder, _as_proxy(downloads))
    with cache.scratch() as folder:
        tree = read(folder, _USERS_PROXY)
        _keep(folder / "modules", downloads)
        return tree


def requirements(toolchain: Toolchain, go_mod: bytes, imports: Sequence[str]) -> tuple[bytes, bytes]:
    """Return a go.mod and a go.sum that pin the latest modules which provide these packages."""
    with cache.scratch() as folder:
        files.write_tree(folder, {"go.mod": go_mod, "go.sum": b""})
        _fetch(toolchain, ["get", "--", *imports], folder, folder / ".modules", _USERS_PROXY)
        _keep(folder / ".modules", cache.entry("modules", "downloads"))
        return (folder / "go.mod").read_bytes(), (folder / "go.sum").read_bytes()


def _download(toolchain: Toolchain, pins: Pins, into: Path, proxy: Mapping[str, str]) -> None:
    with cache.scratch() as folder:
        files.write_tree(folder, pins.files)
        settings = dict(proxy)
        if pins.root.is_workspace:
            # A workspace takes no -mod=mod.
            settings |= {"GOWORK": f"{folder}/{pins.root.named('go.work')}", "GOFLAGS": "-modcacherw"}
        try:
            _fetch(toolchain, ["mod", "download"], folder / pins.root.folder, into, settings)
        except Unavailable as error:
            missing = _NO_SUCH_VERSION.search(error.message)
            if missing and missing[1] in pins.members:
                remedy = f"Require a published version of {missing[1]}, or `replace` that one by its folder."
                raise Refusal("invalid_module", error.message, remedy) from error
            raise


def module_cache(toolchain: Toolchain, wanted: Iterable[Pins | None]) -> cache.Entry:
    """Return a module cache that holds what each of these requires, and nothing else."""
    distinct = {key(pins.root.named(""), tree_digest(pins.files)): pins for pins in wanted if pins}
    if not distinct:
        return cache.entry("modules", "none")

    def download(into: Path, proxy: Mapping[str, str]) -> None:
        for pins in distinct.values():
            _download(toolchain, pins, into, proxy)

    def fill(entry: Path) -> None:
        downloads = cache.entry("modules", "downloads")
        with suppress(RiidoError):
            download(entry, _as_proxy(downloads))
            return
        # Fetch only what is missing. If that is not enough, something there is damaged.
        with suppress(RiidoError):
            download(downloads.path, _USERS_PROXY)
            download(entry, _as_proxy(downloads))
            return
        files.remove_tree(entry)
        download(files.make_folder(entry), _USERS_PROXY)
        _keep(entry, downloads)

    names = sorted(distinct)
    return cache.entry("modules", names[0] if len(names) == 1 else key(*names), fill)


def dependencies(toolchain: Toolchain, tree: Mapping[str, bytes], module: str | Root = "") -> cache.Entry:
    """Return a module cache that holds what the module in a folder, or a workspace, requires."""
    root = Root(module) if isinstance(module, str) else module
    return module_cache(toolchain, [ModuleTree.of(toolchain, tree).pins(root)])


def holds(modules: cache.Entry, path: str, version: str) -> bool:
    """Whether a module cache has the files of this version."""
    name = f"{path}/@v/{version}.ziphash"
    # The cache writes `!a` for `A`, so that it works where names have no case.
    escaped = re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", name)
    return files.is_inside(escaped) and os.path.isfile(modules.path / _DOWNLOADED / escaped)
