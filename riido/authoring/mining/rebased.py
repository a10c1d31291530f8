"""Pull requests that left no merge and no number in the history, as an export or a mirror shows them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits
from riido.authoring.mining import messages
from riido.authoring.mining.export import Export
from riido.authoring.solved import history
from riido.authoring.solved.history import Commit
from riido.core.git import git

# `git clone --mirror` fetches these.
_HEAD_OF_REQUEST = re.compile(r"(?m)^([0-9a-f]+) refs/(?:pull|merge-requests)/([1-9][0-9]{0,8})/head$")


class KnownRequest(NamedTuple):
    number: int
    # Those of its commits, newest first and without merges.
    subjects: list[str]

    def has_at(self, position: int, commit: Commit) -> bool:
        if position >= len(self.subjects):
            return False
        listed, subject = self.subjects[position], messages.subject_of(commit.message)
        # GitHub cuts a long subject short.
        return subject == listed or (listed.endswith("…") and subject.startswith(listed[:-1]))


def _from_export(export: Export) -> dict[str, KnownRequest]:
    found = {}
    for number, request in export.pull_requests.items():
        if request.merge_commit:
            subjects = [subject for subject in request.subjects if not messages.merged_branch(subject)]
            found[request.merge_commit.oid] = KnownRequest(number, subjects)
    return found


def _line_from(name: str, commits: Mapping[str, Commit]) -> Iterator[Commit]:
    while commit := commits.get(name):
        yield commit
        name = commit.parents[0] if commit.parents else ""


def _kept_by_rebase(commit: Commit) -> tuple[int, str]:
    return commit.authored_at, messages.subject_of(commit.message)


def _from_mirror(repository: Path, commits: Sequence[Commit]) -> dict[str, KnownRequest]:
    listed = git(
        repository, "for-each-ref", "--format=%(objectname) %(refname)", "refs/pull", "refs/merge-requests"
    )
    heads = sorted((int(number), name) for name, number in _HEAD_OF_REQUEST.findall(listed.stdout.decode()))
    if not heads:
        return {}
    revisions = [*(name for _, name in heads), *(f"^{name}" for name in history.tips(commits))]
    unmerged = {commit.id: commit for commit in history.read_messages(repository, revisions)}
    # The oldest wins, as a later one is a cherry-pick.
    landed = {_kept_by_rebase(commit): commit.id for commit in commits}
    most = limits.COMMITS_OF_REQUEST.most
    found = {}
    for number, name in heads:
        line = list(islice(_line_from(name, unmerged), most + 1))
        own = [commit for commit in line if len(commit.parents) == 1]
        if own and len(line) <= most and (last := landed.get(_kept_by_rebase(own[0]))):
            found[last] = KnownRequest(number, [messages.subject_of(commit.message) for commit in own])
    return found


def known_requests(repository: Path, commits: Sequence[Commit], export: Export) -> dict[str, KnownRequest]:
    """By the id of the last commit that each put into the history."""
    found = _from_mirror(repository, commits)
    for name, request in _from_export(export).items():
        if request.subjects or name not in found:
            found[name] = request
    return found
