"""Find the commit that a row starts from: in a clone of the user's, or else on GitHub."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from riido.authoring.importers.rows import Revision
from riido.core import git
from riido.core.errors import Refusal, Unavailable
from riido.task import clones, mirrors
from riido.task.clones import Clone

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")


class RowSource(NamedTuple):
    repo: str
    commit: str
    clone: Clone

    @property
    def address(self) -> str:
        return _address(self.repo)


def _address(repo: str) -> str:
    return f"https://github.com/{repo}"


def require_valid(revisions: Sequence[Revision]) -> None:
    for repo, commit in revisions:
        if not (_REPO.fullmatch(repo) and (commit is None or _COMMIT.fullmatch(commit))):
            raise Refusal("invalid_file", f"{repo!r} at {commit!r} is not OWNER/NAME at a commit's hash")


def _in_mirror(revisions: Sequence[Revision], folder: Path) -> RowSource:
    lacking = []
    # A folder that is itself a clone has a HEAD whatever it is a clone of, so a hash is the better sign.
    for repo, commit in sorted(revisions, key=lambda revision: revision.commit is None):
        for clone in mirrors.clones_in(folder, _address(repo)):
            try:
                found = git.resolve_commit(clone, commit or "HEAD")
            except Refusal as error:
                lacking.append(error)
            else:
                mirrors.remember(_address(repo), clone)
                return RowSource(repo, found, Clone(clone))
    if lacking:
        raise lacking[0]
    repos = " or ".join(dict.fromkeys(revision.repo for revision in revisions))
    remedy = f"Clone it as {revisions[0].repo}."
    raise Unavailable("source_unavailable", f"{folder} holds no clone of {repos}", remedy)


def _on_github(revision: Revision) -> RowSource:
    address = _address(revision.repo)
    commit = revision.commit or clones.head_of(address)
    clone = clones.holding(address, commit)
    return RowSource(revision.repo, git.resolve_commit(clone.path, commit), clone)


def find(revisions: Sequence[Revision], folder: Path | None) -> RowSource:
    """With a folder of clones, nothing is fetched."""
    if folder:
        return _in_mirror(revisions, folder)
    errors = []
    for revision in revisions:
        try:
            return _on_github(revision)
        except (Refusal, Unavailable) as error:
            errors.append(error)
    raise errors[0]
