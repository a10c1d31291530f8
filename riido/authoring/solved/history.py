"""A repository's commits, with the files that each changes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits
from riido.core.errors import Refusal
from riido.core.git import git
from riido.core.text import excerpt

# A repository's own settings must not change what is listed, or run a program.
PLAIN_DIFF = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_LOG_FORMAT = ("-z", "--format=%x00%H %as %P%n%B", "--name-only", "--encoding=UTF-8", "--no-show-signature")


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    message: str
    # By name within the module's folder.
    files: list[str]


def _commit(entry: bytes, folder: str) -> Commit:
    head, *names = entry.rstrip(b"\0").split(b"\0")
    first_line, _, message = head.decode(errors="replace").partition("\n")
    commit, date, *parents = first_line.split()
    paths = [os.fsdecode(name.removeprefix(b"\n")) for name in names]
    prefix = f"{folder}/" if folder else ""
    files = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
    return Commit(commit, parents, date, message, files)


def read_log(repository: Path, revisions: Sequence[str], folder: str = "") -> list[Commit]:
    """Newest first, and no parent before its child."""
    most = f"--max-count={limits.COMMITS.most + 1}"
    options = (*_LOG_FORMAT, *PLAIN_DIFF, "--no-relative", "--date-order", most, "--end-of-options")
    done = git(repository, "log", *options, *revisions, "--", check=False)
    if done.returncode:
        message = f"cannot walk {repository}: {excerpt(done.stderr)}"
        raise Refusal("unknown_commit", message, "Check the range.")
    # No message or name holds a NUL, and no name is empty, so two in a row begin a commit.
    entries = (b"\0" + done.stdout).split(b"\0\0")[1:]
    limits.COMMITS.check(len(entries), repository)
    return [_commit(entry, folder) for entry in entries]
