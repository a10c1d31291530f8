"""Fetch Go modules once, so that all later work is offline.

The caller's proxy settings apply, but `go.sum` or the task's own sum decides what is taken.

The entry `downloads` is read only as a proxy, so the go command hashes all that it takes from there.
What is damaged there fails like what is missing, and is fetched again.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from riido.core import cache, files
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.text import excerpt
from riido.golang import host, layout
from riido.golang.toolchain.releases import Toolchain

_DOWNLOADED = "cache/download"
_OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none", "GOPRIVATE": "none"}


class _Download(msgspec.Struct, rename="pascal"):
    dir: str
    sum: str


def _download(toolchain: Toolchain, cwd: Path, into: Path, *args: str, **settings: str) -> bytes:
    return _go(toolchain, cwd, into, "mod", "download", *args, **settings)


def _go(toolchain: Toolchain, cwd: Path, into: Path, *args: str, **settings: str) -> bytes:
    env = {
        "GOEXPERIMENT": "none",
        "GOFLAGS": "-mod=mod -modcacherw",
        "GOROOT": str(toolchain.root),
        "GOSUMDB": "off",
        **settings,
    }
    done = host.fetch(toolchain.root / "bin/go", args, cwd=cwd, scratch=cwd, into=into, env=env)
    if not done.returncode:
        return done.stdout
    reported = re.search(rb'"Error": (".*")', done.stdout)
    said = excerpt(done.stderr or (msgspec.json.decode(reported[1]) if reported else done.stdout))
    if "checksum mismatch" in said:
        raise Refusal("module_changed", f"a module differs from go.sum: {said}")
    if "requires go >=" in said:
        raise Refusal("needs_newer_go", f"the module needs a newer Go than {toolchain.release}: {said}")
    if "errors parsing go.mod" in said:
        raise Refusal("invalid_module", said, "Correct go.mod.")
    raise Unavailable("module_unavailable", f"cannot fetch a module: {said}", "Connect to the network once.")


def _as_proxy(downloads: cache.Entry) -> dict[str, str]:
    return {**_OFFLINE, "GOPROXY": (downloads.path / _DOWNLOADED).as_uri()}


def _keep(fetched: Path, downloads: cache.Entry) -> None:
    """Copy what a new module cache fetched, over any damaged copy."""
    for name, entry in files.walk(files.make_folder(fetched / _DOWNLOADED)):
        if name.endswith((".info", ".mod", ".zip", ".ziphash")):
            files.write_atomic(downloads.path / _DOWNLOADED / name, Path(entry).read_bytes(), replace=True)


def module_tree(toolchain: Toolchain, module: str, version: str, checksum: str) -> dict[str, bytes]:
    """Return a published module's files, if they have the given `h1:` sum."""
    downloads = cache.entry("modules", "downloads")

    def read(folder: Path, **settings: str) -> dict[str, bytes]:
        files.write_tree(folder, {"go.mod": b"module scratch\n"})
        answer = _download(
            toolchain, folder, folder / "modules", "-json", "--", f"{module}@{version}", **settings
        )
        download = msgspec.json.decode(answer, type=_Download)
        if download.sum != checksum:
            message = f"{module}@{version} has the sum {download.sum}, not {checksum}"
            raise Refusal("module_changed", message, "Check the version and the sum.")
        return files.read_tree(Path(download.dir))

    with cache.scratch() as folder, suppress(RiidoError):
        return read(folder, **_as_proxy(downloads))
    with cache.scratch() as folder:
        tree = read(folder)
        _keep(folder / "modules", downloads)
        return tree


def requirements(toolchain: Toolchain, go_mod: bytes, imports: Sequence[str]) -> tuple[bytes, bytes]:
    """Return a go.mod and a go.sum that pin the latest modules which provide these packages."""
    with cache.scratch() as folder:
        files.write_tree(folder, {"go.mod": go_mod, "go.sum": b""})
        _go(toolchain, folder, folder / ".modules", "get", "--", *imports)
        _keep(folder / ".modules", cache.entry("modules", "downloads"))
        return (folder / "go.mod").read_bytes(), (folder / "go.sum").read_bytes()


def dependencies(toolchain: Toolchain, tree: Mapping[str, bytes], module: str = "") -> cache.Entry:
    """Return a module cache that holds what the module in that folder requires, and nothing else."""
    at = f"{module}/" if module else ""
    pins = {name: tree[name] for name in tree if name == f"{at}go.sum" or layout.is_go_mod(name)}
    if f"{at}vendor/modules.txt" in tree or b"require" not in pins.get(f"{at}go.mod", b""):
        return cache.entry("modules", "none")

    def download(into: Path, **settings: str) -> None:
        with cache.scratch() as folder:
            files.write_tree(folder, pins)
            _download(toolchain, folder / at, into, **settings)

    def fill(entry: Path) -> None:
        downloads = cache.entry("modules", "downloads")
        with suppress(RiidoError):
            download(entry, **_as_proxy(downloads))
            return
        # Fetch only what is missing. If that is not enough, something there is damaged.
        with suppress(RiidoError):
            download(downloads.path)
            download(entry, **_as_proxy(downloads))
            return
        files.remove_tree(entry)
        download(files.make_folder(entry))
        _keep(entry, downloads)

    return cache.entry("modules", key(at, tree_digest(pins)), fill)
