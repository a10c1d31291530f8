"""Freeze, then observe: put exact bytes in a commit, and later hold files to that commit.

Files are passed as `{name: bytes}`, by name from the repository's root. A caller checks the very
bytes that it goes on to use, so nothing can change between the check and the use.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from riido.core import cache, files, limits, process
from riido.core.errors import Refusal
from riido.core.git import git, list_tree, read_blobs, repository_root
from riido.core.records.structs import Record
from riido.core.text import excerpt

_FREEZE = "Commit the prepared files with `riido freeze`, or pass the commit that holds them."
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
    repository = repository_root(next(folder for folder in (path, *path.parents) if folder.is_dir()))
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
    return git(repository, "rev-parse", "-q", "--verify", "HEAD", check=False).stdout.decode().strip() or None


def blobs_at(repository: Path, commit: str, names: Collection[str]) -> list[bytes | None]:
    """Read files of a commit through one git process, with no filter. None stands for no such file."""
    if len(names) <= _FEW_FILES:
        return read_blobs(repository, (f"{commit}:{name}" for name in names))
    # Git would unpack the folder's listing again for each name.
    folder = os.path.commonpath(list(names)) or "."
    listing = git(repository, "ls-tree", "-rz", "--full-tree", commit, "--", folder, check=False).stdout
    rows = (os.fsdecode(row).partition("\t") for row in listing.split(b"\0"))
    oids = {name: facts.rpartition(" ")[2] for facts, _, name in rows}
    return read_blobs(repository, (oids.get(name, f"{commit}:{name}") for name in names))


def line_end_remedy(blob: bytes, data: bytes) -> str | None:
    if blob.replace(b"\r\n", b"\n") != data.replace(b"\r\n", b"\n"):
        return None
    return "Only line ends differ: mark it `-text` in .gitattributes, and check it out again."


def require_frozen(
    repository: Path, commit: str, contents: Mapping[str, bytes], code: str = "input_not_frozen"
) -> None:
    """Refuse unless each file equals its blob."""
    blobs = blobs_at(repository, commit, contents)
    for (name, data), blob in zip(contents.items(), blobs, strict=True):
        if blob is None:
            raise Refusal(code, f"{name} is not in commit {commit[:12]}", _FREEZE)
        if blob != data:
            message = f"{name} differs from its blob in commit {commit[:12]}"
            raise Refusal(code, message, line_end_remedy(blob, data) or _FREEZE)


def find_copy(repository: Path, commit: str, name: str, data: bytes) -> str | None:
    """Where a commit has a file with these bytes and this last name."""
    alike = [
        path
        for path, entry in list_tree(repository, commit).items()
        if entry.size == len(data) and path.rpartition("/")[2] == name
    ]
    blobs = blobs_at(repository, commit, alike)
    return next((path for path, blob in zip(alike, blobs, strict=True) if blob == data), None)


def require_ancestor(repository: Path, ancestor: str, descendant: str, code: str = "not_descendant") -> None:
    """Refuse unless `descendant` is `ancestor` or comes after it. Both are resolved commits."""
    if not git(repository, "merge-base", "--is-ancestor", ancestor, descendant, check=False).returncode:
        return
    message = f"commit {descendant[:12]} does not descend from commit {ancestor[:12]}"
    if git(repository, "rev-parse", "--is-shallow-repository").stdout == b"true\n":
        raise Refusal("shallow_clone", f"{message} in this shallow clone", "Run `git fetch --unshallow`.")
    raise Refusal(code, message, "Freeze on a branch that holds that commit.")


def holding_commit(repository: Path, contents: Mapping[str, bytes], code: str = "input_not_frozen") -> str:
    """The newest commit of this branch that changed one of the files. It must hold them all."""
    if (tip := head(repository)) is None:
        raise Refusal(code, f"{repository} has no commit yet", _FREEZE)
    require_frozen(repository, tip, contents, code)
    request = b"--\n" + b"".join(os.fsencode(name) + b"\n" for name in contents)
    return git(repository, "rev-list", "-1", tip, "--stdin", stdin=request).stdout.decode().strip() or tip


def is_draft(name: str) -> bool:
    """Whether a name lies in the hidden draft of a write that never finished."""
    return any(part.startswith(".") and part.endswith(".partial") for part in name.split("/"))


def _gather(paths: Sequence[Path]) -> tuple[Path, dict[str, bytes]]:
    repository, contents = locate(paths[0])[0], dict[str, bytes]()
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
        if not (finished := {name: data for name, data in found.items() if not is_draft(name)}):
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
        identity |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": rest.partition(">")[0]}
    return identity


def _require_settled(repository: Path) -> None:
    folder = Path(os.fsdecode(git(repository, "rev-parse", "--absolute-git-dir").stdout[:-1]))
    if found := next((name for name in _UNFINISHED if (folder / name).exists()), None):
        message = f"{repository} is in the middle of a merge, rebase or pick ({found} exists)"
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
        words = [word for entry in entries[start:][:_ENTRIES_A_CALL] for word in ("--cacheinfo", entry)]
        _change(repository, "update-index", "--add", *words, env=env)


def freeze(paths: Sequence[Path], message: str | None = None) -> Frozen:
    """Commit the files at `paths` alone. Other staged and unstaged work stays as it was.

    The branch moves last, in one step. A kill before that leaves at most these files staged.
    """
    repository, contents = _gather(paths)
    _require_settled(repository)
    parent, names = head(repository), sorted(contents)
    if parent and blobs_at(repository, parent, contents) == [*contents.values()]:
        return Frozen(holding_commit(repository, contents), names, created=False)
    identity = _identity(repository)
    text = os.fsencode(message or f"Freeze {os.path.commonpath(names) or 'prepared files'}")
    with cache.scratch() as scratch:
        entries, apart = _store(repository, contents, scratch), {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(repository, "read-tree", parent or "--empty", env=apart)
        _stage(repository, entries, apart)
        tree = git(repository, "write-tree", env=apart).stdout.decode().strip()
    parents = ["-p", parent] if parent else []
    made = git(repository, "commit-tree", tree, *parents, stdin=text + b"\n", env=identity)
    commit = made.stdout.decode().strip()
    _stage(repository, entries, {})
    _change(repository, "update-ref", "-m", "riido freeze", "HEAD", commit, parent or "", env=identity)
    return Frozen(commit, names, created=True)
