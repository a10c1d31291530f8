"""Which changes are one request: an original, and its cherry-picks, reverts and relandings."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from riido.authoring.mining.changes import Change
from riido.authoring.solved.history import PLAIN_DIFF, spans_as_input
from riido.authoring.solved.roles import Role, role
from riido.core.digests import key
from riido.core.disjoint_sets import DisjointSets
from riido.core.git import git

_NAMED_COMMIT = re.compile(r"(?:cherry picked from commit|This reverts commit) ([0-9a-f]{7,64})")
_SHORTEST_ID, _WHOLE_ID = 7, 40
_COMMITS_A_CALL = 200


def _changed_lines(diff: bytes, wanted: Role) -> tuple[Counter[bytes], Counter[bytes]]:
    """The lines of source, or of tests, that a diff adds and removes, each after its file's name."""
    added: Counter[bytes] = Counter()
    removed: Counter[bytes] = Counter()
    for section in diff.split(b"\ndiff --git ")[1:]:
        header, _, hunks = section.partition(b"\n@@")
        name = header.partition(b"\n")[0].rpartition(b" b/")[2]
        if role(os.fsdecode(name)) != wanted:
            continue
        for sign, line in re.findall(rb"\n([-+])(.*)", hunks):
            side = added if sign == b"+" else removed
            side[b" ".join([name, *line.split()])] += 1
    return added, removed


def fingerprint(diff: bytes) -> str:
    """The same for a change to Go source, for that change made elsewhere in history, and for its reverse."""
    added, removed = _changed_lines(diff, "source")
    if not added and not removed:
        # The change lies in files that are not Go.
        added, removed = _changed_lines(diff, "test")
    if added == removed:
        # Lines that only moved say nothing of what was asked.
        return key(diff)
    gained = key(*sorted((added - removed).elements()))
    lost = key(*sorted((removed - added).elements()))
    return key(*sorted([gained, lost]))


def fingerprints(repository: Path, changes: Sequence[Change]) -> dict[str, str]:
    """By the change's id."""
    args = ("diff-tree", "--stdin", "-r", "-p", "-U0", "--format=%x00%H", *PLAIN_DIFF, "--", "*.go")
    found = {}
    for start in range(0, len(changes), _COMMITS_A_CALL):
        some = changes[start : start + _COMMITS_A_CALL]
        listed = spans_as_input({change.id: change.base for change in some if change.base})
        diffs = git(repository, *args, stdin=listed, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
        for diff in re.split(rb"(?m)^\0", diffs)[1:]:
            commit_id = diff.partition(b"\n")[0].decode()
            found[commit_id] = fingerprint(diff)
    return found


def _named_commits(change: Change) -> list[str]:
    """A pull request that picks or reverts a commit on the way to something else is a request of its own."""
    named = [_NAMED_COMMIT.findall(commit.message) for commit in change.inner if len(commit.parents) == 1]
    own = _NAMED_COMMIT.findall(change.commit.message)
    if len(change.commit.parents) > 1:
        return own + ([name for names in named for name in names] if all(named) else [])
    return [name for names in (*named, own) for name in names] if all(named) and own else []


def groups(changes: Sequence[Change], fingerprint_of: Mapping[str, str]) -> list[list[Change]]:
    """Group changes, given newest first. Within a group the oldest, which is the original, comes first."""
    holding = {commit.id: change.id for change in changes for commit in (change.commit, *change.inner)}
    by_prefix = {name[:_SHORTEST_ID]: name for name in holding}
    requests = DisjointSets[str]()
    for change in changes:
        if change.id in fingerprint_of:
            requests.join(change.id, fingerprint_of[change.id])
        for named in _named_commits(change):
            if len(named) < _WHOLE_ID:
                named = by_prefix.get(named[:_SHORTEST_ID], named)
            requests.join(change.id, holding.get(named, named))
    found: dict[str, list[Change]] = {}
    for change in changes:
        found.setdefault(requests.leader(change.id), []).insert(0, change)
    return list(found.values())
