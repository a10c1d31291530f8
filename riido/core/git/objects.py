"""Run Git whatever the caller's settings, and read its objects."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from riido.core import limits
from riido.core.errors import Refusal
from riido.core.system import process

# A repository's own settings still apply, so those that run programs are switched off.
# Before 2.36, Git would take `fsmonitor=false` for the name of a program.
_SETTINGS = ("core.fsmonitor=", "core.hooksPath=/dev/null", "core.quotePath=false")
# Git reads `git/config` below this folder, which is the file beside this one.
_CONFIG_HOME = str(Path(__file__).absolute().parent.parent)
# A whole hash, in a record. The lookahead refuses a final newline, before which `$` also matches.
CommitId = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]
# The blobs of the last tree that was read. A repository's next commit has few others.
_last_read: dict[Path, dict[str, bytes]] = {}
_MOST_REMEMBERED = 128 * limits.MIB


class TreeEntry(NamedTuple):
    mode: str
    oid: str
    size: int

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_executable(self) -> bool:
        return self.mode == "100755"

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class UncommittedFile(NamedTuple):
    name: str
    is_untracked: bool


def environment() -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "XDG_CONFIG_HOME": _CONFIG_HOME,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_GRAFT_FILE": f"{os.devnull}/none",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
    }


def git(
    folder: Path, *args: str, stdin: bytes = b"", check: bool = True, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    argv = ["git", "-C", str(folder)]
    for setting in _SETTINGS:
        argv += ["-c", setting]
    variables = environment()
    if env:
        variables.update(env)
    return process.run([*argv, *args], env=variables, stdin=stdin, check=check)


def repository_root(folder: Path) -> Path:
    done = git(folder, "rev-parse", "--show-toplevel", check=False)
    if done.returncode:
        raise Refusal(
            "not_a_repository",
            f"{folder} is not in a Git working tree",
            "Move it into one, or run `git init`.",
        )
    return Path(os.fsdecode(done.stdout.removesuffix(b"\n")))


def is_shallow(repository: Path) -> bool:
    return git(repository, "rev-parse", "--is-shallow-repository", check=False).stdout == b"true\n"


def uncommitted(repository: Path, folders: Iterable[str]) -> list[UncommittedFile]:
    """The files below these folders that differ from HEAD, or that Git does not track."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
    status = git(repository, "status", *options, "--", *folders).stdout
    found = []
    for row in status.split(b"\0")[:-1]:
        # Two letters and a space come first.
        found.append(UncommittedFile(os.fsdecode(row[3:]), is_untracked=row.startswith(b"??")))
    return found


def first_file_holding(repository: Path, texts: Iterable[str], where: Iterable[str]) -> str | None:
    """Search for any of the texts. `where` ends a `git grep` command, and its paths may be globs."""
    search = ["grep", "-lF"]
    for text in texts:
        search += ["-e", text]
    found = git(repository, *search, *where, check=False, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    first_line, _, _ = os.fsdecode(found).partition("\n")
    return first_line or None


def resolve_commit(repository: Path, revision: str) -> str:
    done = git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", check=False)
    if done.returncode == 0:
        return done.stdout.decode().strip()
    message = f"{repository} has no commit {revision}"
    if is_shallow(repository):
        raise Refusal("shallow_clone", f"{message}: the clone is shallow", "Run `git fetch --unshallow`.")
    raise Refusal("unknown_commit", message, "Check its name, or fetch it.")


def list_tree(repository: Path, commit: str, folder: str = "") -> dict[str, TreeEntry]:
    """List a commit's files, links and submodules below `folder`, by name relative to it."""
    listing = git(repository, "ls-tree", "-rlz", "--full-tree", f"{commit}:{folder}", check=False)
    if listing.returncode:
        raise Refusal("not_in_commit", f"commit {commit[:12]} has no folder {folder!r}", "Commit it first.")
    entries = {}
    for row in listing.stdout.split(b"\0")[:-1]:
        facts, name = row.split(b"\t", 1)
        mode, _, oid, size = facts.decode().split()
        # A submodule has a dash for its size.
        entries[os.fsdecode(name)] = TreeEntry(mode, oid, int(size) if size.isdigit() else 0)
    limits.TREE_FILES.check(len(entries), f"commit {commit[:12]}")
    return entries


def _as_one_line(repository: Path, name: str) -> str:
    """`cat-file` takes one name a line, and has no `-z` before Git 2.38. An empty line names nothing."""
    if "\n" not in name and "\r" not in name:
        return name
    done = git(repository, "rev-parse", "-q", "--verify", "--end-of-options", name, check=False)
    return done.stdout.decode().strip()


def read_blobs(repository: Path, names: Iterable[str]) -> list[bytes | None]:
    """Read objects (`OID` or `COMMIT:PATH`) through one process. None stands for no such blob."""
    names = [_as_one_line(repository, name) for name in names]
    request = b"".join(os.fsencode(name) + b"\n" for name in names)
    stream = git(repository, "cat-file", "--batch", stdin=request).stdout
    blobs: list[bytes | None] = []
    at = 0
    for name in names:
        missing = os.fsencode(name) + b" missing\n"
        if stream.startswith(missing, at):
            blobs.append(None)
            at += len(missing)
            continue
        start = stream.index(b"\n", at) + 1
        header = stream[at:start].split()
        if len(header) != 3:
            # An ambiguous name or a submodule has a header of two words, and no content.
            blobs.append(None)
            at = start
            continue
        _, kind, size = header
        end = start + int(size)
        blobs.append(stream[start:end] if kind == b"blob" else None)
        at = end + len(b"\n")
    return blobs


def read_entries(repository: Path, commit: str, entries: Mapping[str, TreeEntry]) -> dict[str, bytes]:
    """Read files that `list_tree` found in the commit."""
    blobs = read_blobs(repository, [entry.oid for entry in entries.values()])
    tree = {}
    for name, blob in zip(entries, blobs, strict=True):
        if blob is None:
            raise Refusal("blob_missing", f"{repository} lacks {name} of {commit[:12]}", "Fetch it in full.")
        tree[name] = blob
    return tree


def read_tree(repository: Path, commit: str, folder: str = "") -> dict[str, bytes]:
    """Read a commit's regular files. `special_files.of_commit` reads its links and modes."""
    entries = {name: entry for name, entry in list_tree(repository, commit, folder).items() if entry.is_file}
    size = sum(entry.size for entry in entries.values())
    limits.TREE_BYTES.check(size, f"commit {commit[:12]}")
    known = _last_read.get(repository, {})
    unknown = {name: entry for name, entry in entries.items() if entry.oid not in known}
    read = read_entries(repository, commit, unknown)
    tree = {name: read[name] if name in read else known[entry.oid] for name, entry in entries.items()}
    _last_read.clear()
    if size <= _MOST_REMEMBERED:
        _last_read[repository] = {entry.oid: tree[name] for name, entry in entries.items()}
    return tree
