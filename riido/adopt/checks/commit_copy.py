"""A throwaway copy of a commit, as a repository of its own."""

import os
from pathlib import Path

from riido.core import files, git
from riido.sandbox import Mount

_OBJECTS = "/run/riido/objects"
_SUBMODULE_MODE = "160000"

# What changes when a file or a folder is changed.
_Stamp = tuple[int, ...]


def _has_commit(repository: Path, commit: str) -> bool:
    if not (repository / ".git").exists():
        return False
    return git.git(repository, "cat-file", "-e", commit, check=False).returncode == 0


def _check_out(repository: Path, commit: str, folder: Path, mounts: list[Mount]) -> None:
    """Make a repository that borrows objects and tags, but no settings: those may hold a token.

    The borrowed objects are added to `mounts`, with those of each submodule that has been fetched.
    """
    question = ("rev-parse", "--show-object-format", "--git-common-dir")
    answer = os.fsdecode(git.git(repository, *question).stdout)
    algorithm, _, common_folder = answer.removesuffix("\n").partition("\n")
    lender = (repository / common_folder).resolve()
    git.git(files.make_folder(folder), "init", "-q", "--template=", f"--object-format={algorithm}")
    own = folder / ".git"
    (own / "HEAD").write_text(f"{commit}\n")
    (own / "packed-refs").write_bytes(git.git(repository, "show-ref", "--tags", check=False).stdout)
    shallow = lender / "shallow"
    if shallow.exists():
        (own / "shallow").write_bytes(shallow.read_bytes())

    objects = Mount(lender / "objects", f"{_OBJECTS}/{len(mounts)}")
    mounts.append(objects)
    # First where riido finds the objects, then where the sandbox shows them.
    alternates = files.make_folder(own / "objects/info") / "alternates"
    alternates.write_bytes(os.fsencode(objects.source))
    git.git(folder, "read-tree", "-u", "--reset", commit)
    alternates.write_text(objects.target)

    if (folder / ".gitmodules").exists():
        for name, entry in git.list_tree(repository, commit).items():
            if entry.mode == _SUBMODULE_MODE and _has_commit(repository / name, entry.oid):
                _check_out(repository / name, entry.oid, folder / name, mounts)


def _stamp(entry: os.DirEntry[str]) -> _Stamp:
    status = entry.stat(follow_symlinks=False)
    if entry.is_dir(follow_symlinks=False):
        return (status.st_mode,)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns)


def _remove(entry: os.DirEntry[str]) -> None:
    if entry.is_dir(follow_symlinks=False):
        files.remove_tree(entry.path)
    else:
        os.unlink(entry.path)


class CommitCopy:
    """A commit's files. Between commands, they are put back as they were."""

    def __init__(self, repository: Path, commit: str, folder: Path) -> None:
        self.commit = commit
        self._repository = repository
        self._folder = folder
        # By path, as checked out. Empty until the first command.
        self._stamps: dict[str, _Stamp] = {}
        self._mounts: list[Mount] = []

    def _scan(self, *, removing_new: bool) -> dict[str, _Stamp]:
        stamps = {}
        pending = [str(self._folder)]
        while pending:
            for entry in list(os.scandir(pending.pop())):
                if removing_new and entry.path not in self._stamps:
                    _remove(entry)
                    continue
                stamps[entry.path] = _stamp(entry)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
        return stamps

    def _restore(self) -> bool:
        """Delete what was added, and tell whether that was enough. It is much quicker than to check out."""
        if not self._stamps:
            return False
        try:
            return self._scan(removing_new=True) == self._stamps
        except OSError:
            return False

    def clean_mounts(self) -> list[Mount]:
        """A clean copy, at the repository's own path, where its virtual environment expects it."""
        if not self._restore():
            files.remove_tree(self._folder)
            self._mounts = [Mount(self._folder, str(self._repository), "rw")]
            _check_out(self._repository, self.commit, self._folder, self._mounts)
            self._stamps = self._scan(removing_new=False)
        return self._mounts
