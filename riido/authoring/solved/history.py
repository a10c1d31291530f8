"""A repository's commits, with the files that each changes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits
from riido.core.errors import Refusal
from riido.core.git import git
from riido.core.text import excerpt

# A repository's own settings must not change what is listed, or run a program.
PLAIN_DIFF = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_LOG_FORMAT = ("-z", "--format=%x00%H %as %at %ct %P%n%B", "--encoding=UTF-8", "--no-show-signature")
_NAMES = ("--name-only", *PLAIN_DIFF, "--no-relative")
_ALL = f"--max-count={limits.COMMITS.most + 1}"


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    message: str
    # By name within the module's folder. Git lists none for a merge.
    files: list[str]
    # In seconds since 1970. A rebase keeps the first, and renews the second.
    authored_at: int = 0
    committed_at: int = 0


def _entries(output: bytes) -> list[list[bytes]]:
    """No message or name holds a NUL, and no name is empty, so two in a row begin a commit."""
    return [entry.rstrip(b"\0").split(b"\0") for entry in (b"\0" + output).split(b"\0\0")[1:]]


def _files_in(folder: str, names: Iterable[bytes]) -> list[str]:
    paths = [os.fsdecode(name.removeprefix(b"\n")) for name in names]
    prefix = f"{folder}/" if folder else ""
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


def _commit(entry: Sequence[bytes], folder: str) -> Commit:
    first_line, _, message = entry[0].decode(errors="replace").partition("\n")
    # Git leaves a date empty if it cannot read it.
    commit, date, authored, committed, *parents = first_line.split(" ")
    files = _files_in(folder, entry[1:])
    times = int(authored or 0), int(committed or 0)
    return Commit(commit, [name for name in parents if name], date, message, files, *times)


def _log(repository: Path, arguments: Sequence[str], folder: str, listed: Iterable[str] = ()) -> list[Commit]:
    stdin = "".join(f"{revision}\n" for revision in listed).encode()
    done = git(repository, "log", *_LOG_FORMAT, "--date-order", *arguments, "--", stdin=stdin, check=False)
    if done.returncode:
        message = f"cannot walk {repository}: {excerpt(done.stderr)}"
        raise Refusal("unknown_commit", message, "Check the range.")
    entries = _entries(done.stdout)
    limits.COMMITS.check(len(entries), repository)
    return [_commit(entry, folder) for entry in entries]


def read_log(repository: Path, revisions: Sequence[str], folder: str = "") -> list[Commit]:
    """Newest first, and no parent before its child."""
    return _log(repository, [*_NAMES, _ALL, "--end-of-options", *revisions], folder)


def read_messages(repository: Path, ids: Iterable[str]) -> list[Commit]:
    """The same without files, for any number of ids. Each may have `^` before it."""
    return _log(repository, [_ALL, "--stdin"], "", ids)


def read_first_parents(repository: Path, ids: Iterable[str], most: int) -> list[Commit]:
    """These commits and their first parents in turn, without files."""
    return _log(repository, ["--first-parent", f"--max-count={most}", "--stdin"], "", ids)


def tips(commits: Sequence[Commit]) -> list[str]:
    """The ids of those that are no parent of another."""
    parents = {parent for commit in commits for parent in commit.parents}
    return [commit.id for commit in commits if commit.id not in parents]


def spans_as_input(bases: Mapping[str, str]) -> bytes:
    """For `git diff-tree --stdin`, which then takes each commit's base for its one parent."""
    return "".join(f"{commit} {base}\n" for commit, base in bases.items()).encode()


def changed_files(repository: Path, bases: Mapping[str, str], folder: str = "") -> dict[str, list[str]]:
    """For each commit, the files in which it differs from its base."""
    found: dict[str, list[str]] = {commit: [] for commit in bases}
    if bases:
        args = ("diff-tree", "--stdin", "-r", "-z", "--format=%x00%H", *_NAMES)
        for commit, *names in _entries(git(repository, *args, stdin=spans_as_input(bases)).stdout):
            found[commit.decode()] = _files_in(folder, names)
    return found
