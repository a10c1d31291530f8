"""Read a range of a repository's history as changes."""

from collections.abc import Sequence
from typing import NamedTuple

from riido.authoring import limits
from riido.authoring.mining import rebased
from riido.authoring.mining.changes import Change, Division, PassedOver
from riido.authoring.mining.export import Entry, Export, Home
from riido.authoring.solved import history, import_paths
from riido.authoring.solved.history import Commit
from riido.authoring.solved.provenance import Repository, hosted_address
from riido.core.git import git


class ReadHistory(NamedTuple):
    # Both newest first. A change's commit lists the files that the whole change alters.
    commits: list[Commit]
    changes: list[Change]
    passed_over: dict[str, PassedOver]


def export_for(repository: Repository, module: str, entries: Sequence[Entry] | None) -> Export:
    remotes = [hosted_address(repository.remote), hosted_address(repository.address)]
    # A module in a folder has that folder in its path.
    path = import_paths.without_major_version(module).removesuffix(f"/{repository.folder}")
    addresses = frozenset(address.lower() for address in (*remotes, path) if address)
    return Export(entries, Home(addresses, is_certain=any(remotes)))


def _surroundings(repository: Repository, commits: Sequence[Commit]) -> list[Commit]:
    """The commits outside a range that a pull request in it may have: a range can begin within one."""
    by_id = {commit.id: commit for commit in commits}
    outside = {parent for commit in commits for parent in commit.parents} - by_id.keys()
    floors = set()
    for tip in history.tips(commits):
        name = tip
        while (commit := by_id.pop(name, None)) and commit.parents:
            name = commit.parents[0]
        floors |= {name} & outside
    found = []
    if sides := sorted(outside - floors):
        found += history.read_messages(repository.path, [*sides, *(f"^{name}" for name in floors)])
    if floors:
        most = limits.COMMITS_OF_REQUEST.most * len(floors)
        found += history.read_first_parents(repository.path, sorted(floors), most)
    return found


def _divided(repository: Repository, commits: Sequence[Commit], export: Export) -> Division:
    with_surroundings = [*commits, *_surroundings(repository, commits)]
    known = rebased.known_requests(repository.path, with_surroundings, export)
    return Division(with_surroundings, known, export)


def _with_true_base(repository: Repository, change: Change) -> Change:
    """A branch that merged the mainline in starts from there, and not from where it first parted."""
    if not (change.beside and any(len(each.parents) > 1 for each in (change.commit, *change.inner))):
        return change
    found = git(repository.path, "merge-base", change.id, *change.beside, check=False).stdout
    return change._replace(base=found.decode().strip() or change.base)


def _with_all_files(repository: Repository, changes: Sequence[Change]) -> list[Change]:
    spans = {change.id: change.base for change in changes if change.base and change.inner}
    files = history.changed_files(repository.path, spans, repository.folder)
    return [
        change._replace(commit=change.commit._replace(files=files[change.id]))
        if change.id in spans
        else change
        for change in changes
    ]


def read(repository: Repository, revisions: Sequence[str], export: Export) -> ReadHistory:
    commits = history.read_log(repository.path, revisions, repository.folder)
    division = _divided(repository, commits, export)
    asked = {commit.id for commit in commits}
    changes = [_with_true_base(repository, change) for change in division.changes if change.id in asked]
    passed_over = {name: why for name, why in division.passed_over.items() if name in asked}
    return ReadHistory(commits, _with_all_files(repository, changes), passed_over)


def change_at(repository: Repository, commit_id: str, export: Export) -> Change:
    """The commit, or the whole pull request that it merges or ends."""
    [commit] = history.read_log(repository.path, [f"{commit_id}^!"], repository.folder)
    return _divided(repository, [commit], export).whole(commit)
