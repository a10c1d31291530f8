"""A checkout, and what its shell keeps from one command to the next.

Commands never see the checkout's own .git. A repository of theirs, which lies inside it, is mounted
over it, so no hook or setting that they write is read by a Git that runs outside.
"""

import os
import shutil
from pathlib import Path

from riido.core import cache, files, git
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.golang import gocache
from riido.golang.command import GOCACHE
from riido.sandbox import Mount, identity
from riido.sandbox.job import NOBODY
from riido.shell import warming
from riido.shell.places import HOME, WARM_CACHE, WORKSPACE
from riido.shell.running.lending import Checkout

_KEPT = {"gocache": GOCACHE, "home": HOME, "tmp": "/tmp"}
_REMEDY = "Make one with `riido task checkout`."


def require_repository(folder: Path) -> None:
    if not folder.is_dir():
        raise Refusal("bad_path", f"{folder} is not a folder", _REMEDY)
    if (folder / ".git").is_symlink() or not (folder / ".git/objects").is_dir():
        raise Refusal("not_a_checkout", f"{folder} has no .git folder, so it is not a checkout", _REMEDY)


def _has_tree(folder: Path, warm: Path, tree: str) -> bool:
    """Git reads only the checkout's objects, and none of its settings."""
    env = {"GIT_DIR": str(warm / warming.REPOSITORY), "GIT_OBJECT_DIRECTORY": f"{folder}/.git/objects"}
    return git.git(warm, "cat-file", "-e", tree, check=False, env=env).returncode == 0


def _give_all(folder: Path, user: int, group: int) -> None:
    for path in folder, *folder.rglob("*"):
        os.chown(path, user, group, follow_symlinks=False)


def _adopt(checkout: Checkout, warm: Path, tree: str) -> None:
    with cache.exclusive("adopting"):
        if checkout.own_folder.exists():
            return
        with files.new_folder(checkout.own_folder) as draft:
            shutil.copytree(warm / warming.REPOSITORY, draft / checkout.repository.name)
            files.write_new(draft / checkout.mark.name, f"{tree} {os.urandom(16).hex()}\n".encode())
            if identity.becomes_nobody():
                owner = checkout.git_folder.stat()
                _give_all(draft, owner.st_uid, owner.st_gid)


def adopt(checkout: Checkout, task_id: str, warm: Path) -> None:
    """Give it the shell's repository and its mark, unless it has them."""
    tree = (warm / warming.TREE).read_text()
    if not checkout.own_folder.exists() and _has_tree(checkout.folder, warm, tree):
        _adopt(checkout, warm, tree)
    is_ours = checkout.repository.resolve() == checkout.repository and checkout.mark.is_file()
    if not is_ours or not checkout.mark.read_bytes().startswith(tree.encode()):
        raise Refusal("not_a_checkout", f"{checkout.folder} is not a checkout of {task_id}", _REMEDY)


def kept_folders(checkout_name: str, warm: Path) -> cache.Entry:
    def fill(entry: Path) -> None:
        for name in _KEPT:
            files.make_folder(entry / name)
        # Go would start a process for it, and complain where there is no /proc.
        files.write_tree(entry / "home", {".config/go/telemetry/mode": b"off"})
        gocache.lend(warm / warming.BUILD_CACHE, WARM_CACHE, entry / "gocache")
        if identity.becomes_nobody():
            _give_all(entry, NOBODY, NOBODY)

    return cache.entry("shells", key(warm.name, checkout_name), fill, is_sound=Path.is_dir)


def discard(kept: Path) -> None:
    with cache.scratch() as scratch:
        kept.rename(scratch / "kept")
    cache.forget(kept)


def mounts(checkout: Checkout, kept: Path, warm: Path) -> list[Mount]:
    """As `rw` mounts they would all be measured, and change owners, around each command."""
    return [
        Mount(checkout.folder, WORKSPACE, "shared"),
        Mount(checkout.repository, f"{WORKSPACE}/.git", "shared"),
        *(Mount(kept / name, place, "shared") for name, place in _KEPT.items()),
        Mount(warm / warming.BUILD_CACHE, WARM_CACHE),
    ]
