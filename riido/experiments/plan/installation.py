"""Which riido this is, and whether its own files are as they were committed or shipped."""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal

from riido.core import files, git
from riido.core.digests import tree_digest
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.shipped import PACKAGE

Origin = Literal["commit", "wheel", "unversioned"]


def _is_own(name: str) -> bool:
    """Recipes are left out: a plan binds its tasks itself, and a checkout keeps them elsewhere."""
    parts = name.split("/")
    return parts[0] != "recipes" and not any(part == "__pycache__" or part.startswith(".") for part in parts)


@cache
def _contents() -> dict[str, bytes]:
    walked = files.walk(PACKAGE, lambda name: not _is_own(name))
    return {name: Path(entry.path).read_bytes() for name, entry in walked if _is_own(name)}


@cache
def digest() -> str:
    """The same for a commit's checkout and for the wheel built from it."""
    return tree_digest(_contents())


def _require_same(
    found: Mapping[str, object], expected: Mapping[str, object], source: str, remedy: str
) -> None:
    names = found.keys() | {name for name in expected if _is_own(name)}
    changed = sorted(name for name in names if found.get(name) != expected.get(name))
    if not changed:
        return
    message = f"riido has uncommitted changes: {PACKAGE / changed[0]} differs from {source}"
    if len(changed) > 1:
        message += f", as do {len(changed) - 1} more files"
    raise Refusal("riido_not_clean", message, f"{remedy}, and plan again.")


def _wheel_hashes() -> dict[str, str]:
    """What the record of an installed wheel says of each file. Empty if riido is no wheel."""
    hashes = {}
    for distribution in distributions(name="riido", path=[str(PACKAGE.parent)]):
        for path in distribution.files or ():
            if path.parts[0] == PACKAGE.name and path.hash:
                hashes["/".join(path.parts[1:])] = path.hash.value
    return hashes


def _as_wheel_hash(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _is_committed() -> bool:
    found = git.git(PACKAGE, "rev-parse", "-q", "--verify", "HEAD:./__init__.py", check=False)
    return found.returncode == 0


def require_clean() -> tuple[Origin, str | None]:
    """Returns what the files agree with. A bare copy, as in Nix's store, has only its digest."""
    if recorded := _wheel_hashes():
        found = {name: _as_wheel_hash(data) for name, data in _contents().items()}
        _require_same(found, recorded, "the installed wheel", "Install it again")
        return "wheel", None
    if not _is_committed():
        return "unversioned", None
    repository, folder = freezing.locate(PACKAGE)
    commit = git.resolve_commit(repository, "HEAD")
    committed = git.read_tree(repository, commit, folder)
    _require_same(_contents(), committed, f"commit {commit[:12]}", "Commit or undo them")
    return "commit", commit
