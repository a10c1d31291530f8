"""Freeze, then observe: put exact bytes in a commit, and later hold files to that commit.

Files are passed as `{name: bytes}`, by name from the repository's root. A caller checks the very
bytes that it goes on to use, so nothing can change between the check and the use.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from riido.core import cache, files, limits
from riido.core.errors import Refusal
from riido.core.git.objects import git, is_shallow, list_tree, read_blobs, repository_root
from riido.core.records import Record
from riido.core.system import process
from riido.core.text import excerpt, with_lf

FREEZE_REMEDY = "Commit the prepared files with `riido freeze`, or pass the commit that holds them."
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_ENTRIES_A_CALL = 1000
_FEW_FILES = 20


class Frozen(Record):
    commit: str
    files: list[str]
    # False if the branch held these bytes already; `commit` is then the one that brought them.
    created: bool


def locate(path: Path) -> tuple[Path, str]:
    """The repository around a path, which need not exist yet, and its name there (the root's is empty)."""
    path = path.resolve()
    nearest_folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    repository = repository_root(nearest_folder)
    return repository, "/".join(path.relative_to(repository.resolve()).parts)


def repository_for(path: Path) -> Path:
    """The repository around a path or, for one kept outside Git, around the caller."""
    try:
        return locate(path)[0]
    except Refusal:
        return repository_root(Path.cwd())


def name_in(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def head(repository: Path) -> str | None:
    """The commit that is checked out. None on a branch that has none yet."""
    done = git(repository, "rev-parse", "-q", "--verify", "HEAD", check=False)
    return done.stdout.decode().strip() or None


def blobs_at(repository: Path, commit: str, names: Collection[str]) -> list[bytes | None]:
    """Read files of a commit through one git process, with no filter. None stands for no such file."""
    if len(names) <= _FEW_FILES:
        return read_blobs(repository, (f"{commit}:{name}" for name in names))
    # Git would unpack the folder's listing again for each name.
    folder = os.path.commonpath(list(names)) or "."
    listing = git(repository, "ls-tree", "-rz", "--full-tree", commit, "--", folder, check=False).stdout
    oids = {}
    for row in listing.split(b"\0")[:-1]:
        facts, name = os.fsdecode(row).split("\t", 1)
        _, _, oid = facts.split()
        oids[name] = oid
    return read_blobs(repository, (oids.get(name, f"{commit}:{name}") for name in names))


def line_end_remedy(blob: bytes, data: bytes) -> str | None:
    if with_lf(blob) != with_lf(data):
        return None
    return "Only line ends differ: mark it `-text` in .gitattributes, and check it out again."


def refusal_of_link(name: str, commit: str) -> Refusal:
    """For a link among source files. Go would follow it, so a build without it could be another program."""
    message = f"{name} is a symbolic link in commit {commit[:12]}"
    return Refusal("not_a_file", message, "Commit a copy in its place.")


def require_frozen(
    repository: Path, commit: str, contents: Mapping[str, bytes], code: str = "input_not_frozen"
) -> None:
    """Refuse unless each file equals its blob."""
    blobs = blobs_at(repository, commit, contents)
    for (name, data), blob in zip(contents.items(), blobs, strict=True):
        if blob is None:
            raise Refusal(code, f"{name} is not in commit {commit[:12]}", FREEZE_REMEDY)
        if blob != data:
            message = f"{name} differs from its blob in commit {commit[:12]}"
            raise Refusal(code, message, line_end_remedy(blob, data) or FREEZE_REMEDY)


def find_copy(repository: Path, commit: str, name: str, data: bytes) -> str | None:
    """Where a commit has a file with these bytes and this last name."""
    alike = [
        path
        for path, entry in list_tree(repository, commit).items()
        if entry.size == len(data) and os.path.basename(path) == name
    ]
    blobs = blobs_at(repository, commit, alike)
    for path, blob in zip(alike, blobs, strict=True):
        if blob == data:
            return path
    return None


def require_ancestor(repository: Path, ancestor: str, descendant: str, code: str = "not_descendant") -> None:
    """Refuse unless `descendant` is `ancestor` or comes after it. Both are resolved commits."""
    if git(repository, "merge-base", "--is-ancestor", ancestor, descendant, check=False).returncode == 0:
        return
    message = f"commit {descendant[:12]} does not descend from commit {ancestor[:12]}"
    if is_shallow(repository):
        raise Refusal("shallow_clone", f"{message} in this shallow clone", "Run `git fetch --unshallow`.")
    raise Refusal(code, message, "Freeze on a branch that holds that commit.")


def holding_commit(repository: Path, contents: Mapping[str, bytes], code: str = "input_not_frozen") -> str:
    """The newest commit of this branch that changed one of the files. It must hold them all."""
    if (tip := head(repository)) is None:
        raise Refusal(code, f"{repository} has no commit yet", FREEZE_REMEDY)
    require_frozen(repository, tip, contents, code)
    request = b"--\n" + b"".join(os.fsencode(name) + b"\n" for name in contents)
    newest = git(repository, "rev-list", "-1", tip, "--stdin", stdin=request).stdout.decode().strip()
    return newest or tip


def _gather(paths: Sequence[Path]) -> tuple[Path, dict[str, bytes]]:
    """The one repository around the paths, and the finished files at or below them."""
    repository, _ = locate(paths[0])
    contents: dict[str, bytes] = {}
    for path in paths:
        around, name = locate(path)
        if around != repository:
            raise Refusal("not_a_repository", f"{path} is not in {repository}", "Freeze each by itself.")
        if not name:
            raise Refusal("not_prepared", f"{path} is the whole repository", "Name the prepared folder.")
        if path.is_dir():
            found = {f"{name}/{inner}": data for inner, data in files.read_tree(path).items()}
        else:
            found = {name: files.read_bytes(path, limits.RECORD)}
        finished = {each: data for each, data in found.items() if not files.is_draft(each)}
        if not finished:
            raise Refusal("not_prepared", f"{path} holds no finished file", "Prepare it again.")
        contents |= finished
    return repository, contents


def _identity(repository: Path) -> dict[str, str]:
    """Who commits. This alone is asked with the caller's own Git settings."""
    identity: dict[str, str] = {}
    for role in "AUTHOR", "COMMITTER":
        done = process.run(["git", "-C", repository, "var", f"GIT_{role}_IDENT"], check=False)
        if done.returncode:
            remedy = "Set `git config user.name` and `git config user.email`."
            raise Refusal("no_git_identity", "Git does not know whose commit this is", remedy)
        name, _, rest = os.fsdecode(done.stdout).partition(" <")
        email, _, _ = rest.partition(">")
        identity[f"GIT_{role}_NAME"] = name
        identity[f"GIT_{role}_EMAIL"] = email
    return identity


def _require_settled(repository: Path) -> None:
    printed = git(repository, "rev-parse", "--absolute-git-dir").stdout
    folder = Path(os.fsdecode(printed.removesuffix(b"\n")))
    for name in _UNFINISHED:
        if (folder / name).exists():
            message = f"{repository} is in the middle of a merge, rebase or pick ({name} exists)"
            raise Refusal("repository_busy", message, "Finish or abort it first.")


def _store(repository: Path, contents: Mapping[str, bytes], scratch: Path) -> list[str]:
    """Write the blobs, and return their index entries."""
    for number, data in enumerate(contents.values()):
        files.write_new(scratch / str(number), data)
    request = b"".join(os.fsencode(f"{scratch}/{number}\n") for number in range(len(contents)))
    oids = git(repository, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=request).stdout.split()
    return [f"100644,{oid.decode()},{name}" for oid, name in zip(oids, contents, strict=True)]


def _change(repository: Path, *args: str, env: Mapping[str, str]) -> None:
    done = git(repository, *args, env=env, check=False)
    if done.returncode:
        message = f"Git could not take the files: {excerpt(done.stderr)}"
        raise Refusal("repository_busy", message, "Nothing was committed. Put that right, and freeze again.")


def _stage(repository: Path, entries: Sequence[str], env: Mapping[str, str]) -> None:
    # As arguments, since a kill could cut standard input short in the middle of a name.
    for start in range(0, len(entries), _ENTRIES_A_CALL):
        words = []
        for entry in entries[start : start + _ENTRIES_A_CALL]:
            words += ["--cacheinfo", entry]
        _change(repository, "update-index", "--add", *words, env=env)


def freeze(paths: Sequence[Path], message: str | None = None) -> Frozen:
    """Commit the files at `paths` alone. Other staged and unstaged work stays as it was.

    The branch moves last, in one step. A kill before that leaves at most these files staged.
    """
    repository, contents = _gather(paths)
    _require_settled(repository)
    parent = head(repository)
    names = sorted(contents)
    if parent and blobs_at(repository, parent, contents) == list(contents.values()):
        return Frozen(commit=holding_commit(repository, contents), files=names, created=False)
    identity = _identity(repository)
    if not message:
        what = os.path.commonpath(names) or "prepared files"
        message = f"Freeze {what}"
    with cache.scratch() as scratch:
        entries = _store(repository, contents, scratch)
        # An index of its own keeps other staged work out of the commit.
        apart = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(repository, "read-tree", parent or "--empty", env=apart)
        _stage(repository, entries, apart)
        tree = git(repository, "write-tree", env=apart).stdout.decode().strip()
    parents = ["-p", parent] if parent else []
    made = git(repository, "commit-tree", tree, *parents, stdin=os.fsencode(f"{message}\n"), env=identity)
    commit = made.stdout.decode().strip()
    _stage(repository, entries, {})
    _change(repository, "update-ref", "-m", "riido freeze", "HEAD", commit, parent or "", env=identity)
    return Frozen(commit=commit, files=names, created=True)
