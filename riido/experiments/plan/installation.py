"""Which riido this is, and whether its own files are as they were committed or shipped."""

import hashlib
from base64 import urlsafe_b64encode
from functools import cache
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


def _require_same(found: dict[str, bytes], expected: dict[str, bytes], source: str, remedy: str) -> None:
    names = {*found, *filter(_is_own, expected)}
    if changed := sorted(name for name in names if found.get(name) != expected.get(name)):
        more = f", as do {len(changed) - 1} more files" * (len(changed) > 1)
        message = f"riido has uncommitted changes: {PACKAGE / changed[0]} differs from {source}{more}"
        raise Refusal("riido_not_clean", message, f"{remedy}, and plan again.")


def _wheel_hashes() -> dict[str, bytes]:
    from importlib.metadata import distributions

    installed = distributions(name="riido", path=[str(PACKAGE.parent)])
    listed = (path for each in installed for path in each.files or () if path.parts[0] == PACKAGE.name)
    return {"/".join(path.parts[1:]): path.hash.value.encode() for path in listed if path.hash}


def require_clean() -> tuple[Origin, str | None]:
    """Returns what the files agree with. A bare copy, as in Nix's store, has only its digest."""
    if hashes := _wheel_hashes():
        found = {
            n: urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            for n, data in _contents().items()
        }
        _require_same(found, hashes, "the installed wheel", "Install it again")
        return "wheel", None
    if git.git(PACKAGE, "rev-parse", "-q", "--verify", "HEAD:./__init__.py", check=False).returncode:
        return "unversioned", None
    repository, name = freezing.locate(PACKAGE)
    commit = git.resolve_commit(repository, "HEAD")
    _require_same(
        _contents(), git.read_tree(repository, commit, name), f"commit {commit[:12]}", "Commit or undo them"
    )
    return "commit", commit
