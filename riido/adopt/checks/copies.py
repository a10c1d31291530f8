"""Throwaway copies: of a commit, and of Go's build cache."""

import os
from collections.abc import Iterator
from pathlib import Path

from riido.core import files, git
from riido.golang import gocache
from riido.sandbox import Mount

_OBJECTS = "/run/riido/objects"
GO_CACHE, _USERS_GO_CACHE = "/run/riido/go-build", "/run/riido/users-go-build"
_Stamp = tuple[int, ...]


def _check_out(repository: Path, commit: str, folder: Path, mounts: list[Mount]) -> None:
    """Make a repository that borrows objects and tags, but no settings: those may hold a token."""
    ask = ("rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
    algorithm, _, common = os.fsdecode(git.git(repository, *ask).stdout).removesuffix("\n").partition("\n")
    git.git(files.make_folder(folder), "init", "-q", "--template=", f"--object-format={algorithm}")
    own, borrowed = folder / ".git", Mount(Path(common, "objects"), f"{_OBJECTS}/{len(mounts)}")
    mounts.append(borrowed)
    (own / "HEAD").write_text(f"{commit}\n")
    (own / "packed-refs").write_bytes(git.git(repository, "show-ref", "--tags", check=False).stdout)
    if (shallow := Path(common, "shallow")).exists():
        (own / "shallow").write_bytes(shallow.read_bytes())
    alternates = files.make_folder(own / "objects/info") / "alternates"
    alternates.write_bytes(os.fsencode(borrowed.source))
    git.git(folder, "read-tree", "-u", "--reset", commit)
    alternates.write_text(borrowed.target)
    if (folder / ".gitmodules").exists():
        for name, entry in git.list_tree(repository, commit).items():
            is_fetched = entry.mode == "160000" and (repository / name / ".git").exists()
            if (
                is_fetched
                and not git.git(repository / name, "cat-file", "-e", entry.oid, check=False).returncode
            ):
                _check_out(repository / name, entry.oid, folder / name, mounts)


class Copy:
    """A commit's files. Between commands, they are put back as they were."""

    def __init__(self, repository: Path, commit: str, folder: Path) -> None:
        self._repository, self._commit, self._folder = repository, commit, folder
        self._stamps: dict[str, _Stamp] = {}
        self._mounts: list[Mount] = []

    def _scan(self, *, known_only: bool) -> Iterator[tuple[str, _Stamp]]:
        pending = [str(self._folder)]
        while pending:
            with os.scandir(pending.pop()) as entries:
                for entry in list(entries):
                    status, is_folder = entry.stat(follow_symlinks=False), entry.is_dir(follow_symlinks=False)
                    if known_only and entry.path not in self._stamps:
                        (files.remove_tree if is_folder else os.unlink)(entry.path)
                    elif is_folder:
                        pending.append(entry.path)
                        yield entry.path, (status.st_mode,)
                    else:
                        yield entry.path, (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns)

    def _is_restored(self) -> bool:
        """Most commands only add files, and to delete those is much quicker than to check out again."""
        try:
            return bool(self._stamps) and dict(self._scan(known_only=True)) == self._stamps
        except OSError:
            return False

    def mounts(self) -> list[Mount]:
        """A clean copy, at the repository's own path, where its virtual environment expects it."""
        if not self._is_restored():
            files.remove_tree(self._folder)
            self._mounts = [Mount(self._folder, str(self._repository), "rw")]
            _check_out(self._repository, self._commit, self._folder, self._mounts)
            self._stamps = dict(self._scan(known_only=False))
        return self._mounts


def go_cache(users: Path | None, folder: Path) -> list[Mount]:
    """Go must write to its build cache, so it gets a new one that starts from the user's."""
    mounts = [Mount(files.make_folder(folder), GO_CACHE, "shared")]
    if users:
        gocache.lend(users, _USERS_GO_CACHE, folder)
        mounts.append(Mount(users, _USERS_GO_CACHE))
    return mounts
