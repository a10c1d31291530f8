"""Tasks from a repository's history: each commit that changes source and tests is tried."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits, making, outcomes
from riido.authoring.building.release_choice import failed_check
from riido.authoring.making import TaskSettings
from riido.authoring.mining import same_request
from riido.authoring.outcomes import OutcomeLog, OutcomeSummary
from riido.authoring.prompts import drafting
from riido.authoring.solved import history, import_paths, provenance, stand_ins
from riido.authoring.solved.history import Commit
from riido.authoring.solved.provenance import Repository
from riido.authoring.solved.roles import is_fixture, role
from riido.authoring.solved.split import split
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.golang import layout
from riido.golang.toolchain import releases


def _why_not_a_candidate(commit: Commit) -> Refusal | None:
    """What the commit's parents and the names of its files already tell."""
    if not commit.parents:
        return Refusal("first_commit", "it has no parent here")
    if len(commit.parents) > 1:
        return Refusal("merge", "the commits that it merges are tried one by one")
    tests = [name for name in commit.files if role(name) == "test" or is_fixture(name)]
    # Only the tree tells whether the code embeds or reads a file, whatever its name.
    has_source = any(role(name) == "source" for name in commit.files)
    if len(tests) == len(commit.files) or not (tests or has_source):
        return Refusal("no_source_change", "it changes no Go source besides tests")
    if not tests:
        return Refusal("no_test_change", "it changes no test")
    go_files = [name for name in commit.files if name.endswith(".go") and not layout.is_in_vendor(name)]
    if len(go_files) > limits.CHANGED_GO_FILES.most:
        return Refusal("limit_exceeded", f"it changes more than {limits.CHANGED_GO_FILES.shown}")
    return None


def _candidates(commits: Sequence[Commit]) -> list[Commit]:
    return [commit for commit in commits if _why_not_a_candidate(commit) is None]


def _is_for_format(refusal: Refusal) -> bool:
    check = failed_check(refusal)
    return check is not None and check.ruling.rule.check == "format"


class _Miner(NamedTuple):
    repository: Repository
    module: str
    settings: TaskSettings
    log: OutcomeLog
    failing_anyway: set[tuple[str, str]]

    def _task_id(self, commit: Commit) -> str:
        last_part = import_paths.without_major_version(self.module).rpartition("/")[2]
        name = re.sub(r"[^A-Za-z0-9]+", "-", last_part).strip("-").lower()[:100]
        return f"{name or 'commit'}-{commit.id[:12]}"

    def _make_task(self, commit: Commit, original: Commit, folder: Path) -> None:
        toolchain, parent = releases.find(self.settings.go), commit.parents[0]
        repository = self.repository.widened(toolchain, parent, commit.id)
        before = repository.read(parent)
        work = split(toolchain, before, repository.read(commit.id))
        work, module_files = stand_ins.settle(work, self.module, self.settings.go, work.packages())
        keys = {
            "id": self._task_id(commit),
            "logical_task_id": self._task_id(original),
            "source": repository.source(parent) | module_files,
            "format": "changed",
            "prompt_is_draft": True,
            "origin": repository.origin(parent, before.files) | {"commit": commit.id, "date": commit.date},
        }
        request = drafting.from_commit_message(commit.message)
        make = partial(making.make, folder, work, request, self.settings, failing_anyway=self.failing_anyway)
        try:
            make(keys)
        except Refusal as error:
            if not _is_for_format(error):
                raise
            # Today's gofmt differs from the one that an old commit was written with.
            make(keys | {"format": "off"})

    def _kept_task(self, commits: Sequence[Commit]) -> str | None:
        for commit in commits:
            if task := self.log.kept_as(commit.id):
                return task
        return None

    def is_settled(self, group: Sequence[Commit]) -> bool:
        return all(self.log.is_settled(commit.id) for commit in _candidates(group))

    def try_request(self, group: Sequence[Commit]) -> None:
        """At most one commit of a request becomes a task: the oldest that can."""
        original, candidates = group[0], _candidates(group)
        kept = self._kept_task(candidates)
        for commit in candidates:
            if kept is None:
                make = partial(self._make_task, commit, original)
                kept = self.log.attempt(commit.id, self._task_id(commit), make).task
            elif not self.log.is_settled(commit.id):
                self.log.drop(commit.id, Refusal("same_request", f"it repeats or reverts {kept}"), kept)


def mine(
    place: Path,
    out: Path,
    settings: TaskSettings,
    *,
    revisions: Sequence[str] = ("HEAD",),
    address: str | None = None,
    most: int | None = None,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> OutcomeSummary:
    """Work from the newest commit back, until `most` are kept. A second call goes on where one ended.

    With `address`, tasks fetch their source from that URL, and so work on other machines too.
    """
    settings.require_valid()
    repository = provenance.open_repository(place)
    if address:
        repository = repository._replace(address=address)
    module = repository.module(releases.find(settings.go))
    commits = history.read_log(repository.path, revisions, repository.folder)
    with outcomes.opened(out, settings) as log:
        for commit in commits:
            if refusal := _why_not_a_candidate(commit):
                log.drop(commit.id, refusal)
        miner = _Miner(repository, module, settings, log, failing_anyway=set())
        fingerprints = same_request.fingerprints(repository.path, _candidates(commits))
        groups = same_request.groups(commits, fingerprints)
        pending = [group for group in groups if not miner.is_settled(group)]
        with progress("mining", len(pending)) as advance:
            log.work_through(pending, miner.try_request, advance, jobs=jobs, most=most)
        return log.summary(commit.id for commit in commits)
