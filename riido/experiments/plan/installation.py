"""Which riido this is, and whether its own files are as they were committed or shipped."""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal

from riido import __version__
from riido.core import git, records
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records import ForeignRecord, Record
from riido.core.shipped import PACKAGE, code_files, is_code

Origin = Literal["commit", "wheel", "unversioned"]


class RiidoSource(Record):
    version: str
    # A commit of riido's repository that has this code, if one is known.
    commit: str | None

    def describe(self) -> str:
        return f"riido {self.version} at commit {self.commit}" if self.commit else f"riido {self.version}"


class _VcsInfo(ForeignRecord):
    commit_id: str


class _DirectUrl(ForeignRecord):
    """What pip notes of a package that it did not get from an index."""

    vcs_info: _VcsInfo | None = None


def _require_same(
    found: Mapping[str, object], expected: Mapping[str, object], source: str, remedy: str
) -> None:
    names = found.keys() | {name for name in expected if is_code(name)}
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
        found = {name: _as_wheel_hash(data) for name, data in code_files().items()}
        _require_same(found, recorded, "the installed wheel", "Install it again")
        return "wheel", None
    if not _is_committed():
        return "unversioned", None
    repository, folder = freezing.locate(PACKAGE)
    commit = git.resolve_commit(repository, "HEAD")
    committed = git.read_tree(repository, commit, folder)
    _require_same(code_files(), committed, f"commit {commit[:12]}", "Commit or undo them")
    return "commit", commit


def installed_packages() -> list[Path]:
    """Each holds the shipped tasks' answers, also while a ledger's copy of riido is the one that runs."""
    return [Path(str(each.locate_file(PACKAGE.name))) for each in distributions(name="riido")]


def _installed_commit() -> str | None:
    for distribution in distributions(name="riido", path=[str(PACKAGE.parent)]):
        if text := distribution.read_text("direct_url.json"):
            vcs = records.decode(text, _DirectUrl, "direct_url.json").vcs_info
            return vcs.commit_id if vcs else None
    return None


def _known_commit() -> str | None:
    try:
        origin, _ = require_clean()
    except Refusal:
        return None
    if origin != "commit":
        return _installed_commit()
    # The last that changed the code, so that other commits do not change a plan.
    return git.git(PACKAGE, "rev-list", "-1", "HEAD", "--", ".").stdout.decode().strip() or None


def source() -> RiidoSource:
    return RiidoSource(version=__version__, commit=_known_commit())
