"""A repository's commits, and which of them are one request: cherry-picks, reverts and relandings."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits
from riido.authoring.solved.split import role
from riido.core import records
from riido.core.digests import key
from riido.core.errors import Refusal
from riido.core.git import git
from riido.core.text import excerpt

_LINK = re.compile(r"(?:cherry picked from commit|This reverts commit) ([0-9a-f]{7,64})")
_COMMITS_A_CALL = 200
# A repository's own settings must not change what is listed, or run a program.
_PLAIN = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    message: str
    # By name within the module's folder.
    files: list[str]


def read_log(repository: Path, revisions: Sequence[str], folder: str = "") -> list[Commit]:
    """Newest first, and no parent before its child."""
    layout = ("-z", "--format=%x00%H %as %P%n%B", "--name-only", "--encoding=UTF-8", "--no-show-signature")
    most = f"--max-count={limits.COMMITS.most + 1}"
    options = (*layout, *_PLAIN, "--no-relative", "--date-order", most, "--end-of-options")
    done = git(repository, "log", *options, *revisions, "--", check=False)
    if done.returncode:
        raise Refusal(
            "unknown_commit", f"cannot walk {repository}: {excerpt(done.stderr)}", "Check the range."
        )
    prefix, commits = f"{folder}/".lstrip("/"), []
    # No message or name holds a NUL, and no name is empty, so two in a row begin a commit.
    for record in (b"\0" + done.stdout).split(b"\0\0")[1:]:
        head, *names = record.rstrip(b"\0").split(b"\0")
        facts, _, message = head.decode(errors="replace").partition("\n")
        commit, date, *parents = facts.split()
        paths = [os.fsdecode(name.removeprefix(b"\n")) for name in names]
        files = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        commits.append(Commit(commit, parents, date, message, files))
    limits.COMMITS.check(len(commits), repository)
    return commits


def fingerprint(diff: bytes) -> str:
    """The same for a change to Go source, for that change made elsewhere in history, and for its reverse."""
    lines: Counter[bytes] = Counter()
    for section in diff.split(b"\ndiff --git ")[1:]:
        header, _, hunks = section.partition(b"\n@@")
        name = header.partition(b"\n")[0].rpartition(b" b/")[2]
        if role(os.fsdecode(name)) == "source":
            for sign, line in re.findall(rb"\n([-+])(.*)", hunks):
                lines[name + b" " + b" ".join(line.split())] += 1 if sign == b"+" else -1
    sides = sorted(key(*sorted(side.elements())) for side in (+lines, -lines))
    # Lines that only moved say nothing of what was asked.
    return key(records.compact(sides) if any(lines.values()) else diff)


def fingerprints(repository: Path, commits: Sequence[Commit]) -> dict[str, str]:
    found = {}
    for start in range(0, len(commits), _COMMITS_A_CALL):
        listed = "".join(f"{commit.id}\n" for commit in commits[start : start + _COMMITS_A_CALL]).encode()
        args = ("diff-tree", "--stdin", "-r", "-p", "-U0", "--format=%x00%H", *_PLAIN, "--", "*.go")
        diffs = git(repository, *args, stdin=listed, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
        for diff in re.split(rb"(?m)^\0", diffs)[1:]:
            found[diff.partition(b"\n")[0].decode()] = fingerprint(diff)
    return found


def requests(commits: Iterable[Commit], prints: dict[str, str]) -> list[list[Commit]]:
    """Group commits, given newest first. Within a group the oldest, which is the original, comes first."""
    commits = list(commits)
    leaders: dict[str, str] = {}
    by_prefix = {commit.id[:7]: commit.id for commit in commits}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = leaders[above]
            name = above
        return name

    for commit in commits:
        named = [
            by_prefix.get(link[:7], link) if len(link) < 40 else link
            for link in _LINK.findall(commit.message)
        ]
        for other in (prints.get(commit.id, commit.id), *named):
            leaders[leader(other)] = leader(commit.id)
    groups: dict[str, list[Commit]] = {}
    for commit in commits:
        groups.setdefault(leader(commit.id), []).insert(0, commit)
    return list(groups.values())
