"""Install the makers' build of a pinned release. Nothing of it runs before its hash is checked."""

import os
import shutil
import sys
import tarfile
import urllib.request
import zipfile
from pathlib import Path
from typing import IO

from riido.core import cache, files
from riido.core.digests import sha256_file
from riido.core.errors import Refusal, Unavailable
from riido.core.records.circumstance import host_platform
from riido.core.system import process
from riido.core.text import excerpt
from riido.golang import host
from riido.golang.toolchain.identity import as_in_archive, identity_of
from riido.golang.toolchain.pins import Pin

_ARCHIVES = "https://go.dev/dl"
_REMEDY = "Connect to the network once, or add an unpacked official archive to RIIDO_GOROOTS."


def _put(root: Path, name: str, content: IO[bytes] | None) -> None:
    if content is None or not files.is_inside(name):
        raise Refusal("toolchain_changed", f"the downloaded toolchain holds {name!r}")
    path = root / as_in_archive(name)
    files.make_folder(path.parent)
    is_program = name.startswith(("bin/", "pkg/tool/"))
    files.write_new(path, content.read(), 0o555 if is_program else 0o444)


def _from_module(go: str, release: str, root: Path, scratch: Path) -> None:
    """The go command knows the machine's module proxy and its credentials."""
    version = f"v0.0.1-{release}.{host_platform()}"
    args = ["mod", "download", f"golang.org/toolchain@{version}"]
    done = host.fetch(go, args, cwd=Path("/"), scratch=scratch, into=scratch / "mod", env={})
    if done.returncode:
        raise Unavailable("no_toolchain", f"cannot download {release}: {excerpt(done.stderr)}", _REMEDY)
    with zipfile.ZipFile(f"{scratch}/mod/cache/download/golang.org/toolchain/@v/{version}.zip") as archive:
        for name in archive.namelist():
            _put(root, name.removeprefix(f"golang.org/toolchain@{version}/"), archive.open(name))


def _from_archive(release: str, pin: Pin, root: Path, scratch: Path) -> None:
    url = f"{os.environ.get('RIIDO_GO_ARCHIVES', _ARCHIVES)}/{release}.{host_platform()}.tar.gz"
    path = scratch / "archive"
    try:
        with urllib.request.urlopen(url, timeout=60) as response, path.open("wb") as file:
            shutil.copyfileobj(response, file)
    except (OSError, ValueError) as error:
        raise Unavailable("no_toolchain", f"cannot download {url}: {error}", _REMEDY) from error
    if sha256_file(path) != f"sha256:{pin.archive}":
        raise Refusal("toolchain_changed", f"{url} does not have the pinned SHA-256", "Try another mirror.")
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and not member.name.startswith("go/test/"):
                _put(root, member.name.removeprefix("go/"), archive.extractfile(member))


def install(release: str, pin: Pin, folder: Path) -> None:
    print(f"riido: installing {release} into {cache.root()}", file=sys.stderr)
    go = process.find_program("go") or shutil.which("/usr/local/go/bin/go")
    with cache.scratch() as scratch:
        # Only an identity can vouch for the module; the archive has a hash of its own.
        if go and pin.identity and "RIIDO_GO_ARCHIVES" not in os.environ:
            _from_module(go, release, folder / "go", scratch)
        else:
            _from_archive(release, pin, folder / "go", scratch)
    identity = identity_of(folder / "go")
    if pin.identity not in (None, identity):
        raise Refusal("toolchain_changed", f"the downloaded {release} is not the pinned build", _REMEDY)
    files.write_new(folder / "identity", identity.encode())
