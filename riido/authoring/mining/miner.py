"""Tasks from a repository's history: each commit that changes source and tests is tried."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.authoring import journal, limits, making
from riido.authoring.journal import Journal, Summary
from riido.authoring.making import Settings, Work
from riido.authoring.prompts import drafting
from riido.authoring.solved import go_mod, history, provenance
from riido.authoring.solved.history import Commit
from riido.authoring.solved.provenance import Repository
from riido.authoring.solved.split import role
from riido.core import git
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.golang.toolchain import releases
from riido.verify.rules import CheckFailed


def _screen(commit: Commit) -> Refusal | None:
    """Why the names of a commit's files rule it out."""
    roles = [role(name) for name in commit.files]
    if not commit.parents:
        return Refusal("first_commit", "it has no parent here")
    if len(commit.parents) > 1:
        return Refusal("merge", "the commits that it merges are tried one by one")
    if "source" not in roles:
        return Refusal("no_source_change", "it changes no Go source besides tests")
    if "test" not in roles:
        return Refusal("no_test_change", "it changes no test")
    if sum(name.endswith(".go") for name in commit.files) > limits.CHANGED_GO_FILES.most:
        return Refusal("limit_exceeded", f"it changes more than {limits.CHANGED_GO_FILES.shown}")
    return None


class Miner(NamedTuple):
    repository: Repository
    module: str
    settings: Settings

    def task_id(self, commit: Commit) -> str:
        name = (
            re.sub(r"[^A-Za-z0-9]+", "-", re.sub(r"/v\d+$", "", self.module).rpartition("/")[2])
            .strip("-")
            .lower()[:100]
        )
        return f"{name or 'commit'}-{commit.id[:12]}"

    def make(self, commit: Commit, original: Commit, folder: Path) -> None:
        repository, parent = self.repository, commit.parents[0]
        before, after = (git.read_tree(repository.path, c, repository.folder) for c in (parent, commit.id))
        work = Work.between(releases.find(self.settings.go), before, after)
        source = repository.source(parent)
        source |= go_mod.source_keys(before, after, self.module, self.settings.go, work.packages)
        keys = {
            "id": self.task_id(commit),
            "logical_task_id": self.task_id(original),
            "source": source,
            "format": "changed",
            "prompt_is_draft": True,
            "origin": repository.origin(parent, before) | {"commit": commit.id, "date": commit.date},
        }
        make = partial(making.make, folder, work, drafting.from_commit_message(commit.message), self.settings)
        try:
            make(keys)
        except Refusal as error:
            # Today's gofmt differs from the one that an old commit was written with.
            if not (
                isinstance(failure := error.__cause__, CheckFailed) and failure.ruling.rule.check == "format"
            ):
                raise
            make(keys | {"format": "off"})

    def try_request(self, log: Journal, group: Sequence[Commit]) -> None:
        """At most one commit of a request becomes a task: the oldest that can."""
        tried = [commit for commit in group if not _screen(commit)]
        kept = next((task for commit in tried if (task := log.kept_as(commit.id))), None)
        for commit in tried:
            if kept is None:
                outcome = log.attempt(commit.id, self.task_id(commit), partial(self.make, commit, group[0]))
                kept = outcome.task
            elif not log.is_settled(commit.id):
                log.drop(commit.id, Refusal("same_request", f"it repeats or reverts {kept}"), kept)


def mine(
    place: Path,
    out: Path,
    settings: Settings,
    *,
    revisions: Sequence[str] = ("HEAD",),
    address: str | None = None,
    most: int | None = None,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> Summary:
    """Work from the newest commit back, until `most` are kept. A second call goes on where one ended.

    With `address`, tasks fetch their source from that URL, and so work on other machines too.
    """
    settings.check()
    repository = provenance.open_repository(place)
    repository = repository._replace(address=address or repository.address)
    miner = Miner(repository, repository.module(releases.find(settings.go)), settings)
    commits = history.read_log(repository.path, revisions, repository.folder)
    with journal.opened(out, settings.partition) as log:
        candidates = []
        for commit in commits:
            if (reason := _screen(commit)) is None:
                candidates.append(commit)
            else:
                log.drop(commit.id, reason)
        groups = history.requests(commits, history.fingerprints(repository.path, candidates))
        groups = [group for group in groups if not all(_screen(c) or log.is_settled(c.id) for c in group)]
        with progress("mining", len(groups)) as advance:
            log.work_through(groups, partial(miner.try_request, log), advance, jobs=jobs, most=most)
        return log.summary(commit.id for commit in commits)
