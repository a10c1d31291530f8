"""Tasks from a repository's history: each pull request or commit that changes source and tests is tried."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.authoring import limits, making, outcomes
from riido.authoring.building.release_choice import failed_check
from riido.authoring.making import TaskSettings
from riido.authoring.mining import export, reading, same_request
from riido.authoring.mining.changes import Change
from riido.authoring.mining.export import Export
from riido.authoring.mining.reading import ReadHistory
from riido.authoring.mining.request import closed_issues, request_for
from riido.authoring.outcomes import OutcomeLog, OutcomeSummary, Place
from riido.authoring.solved import import_paths, provenance, solution, stand_ins
from riido.authoring.solved.provenance import Repository
from riido.authoring.solved.roles import is_fixture, role
from riido.authoring.solved.split import split
from riido.core.errors import Refusal
from riido.core.progress import Progress, no_progress
from riido.core.text import first_few
from riido.golang import layout
from riido.golang.toolchain import releases

_MOST_NAMED = 5
# An earlier run that divided the history otherwise may have given a candidate one of these reasons.
_OF_ANOTHER_DIVISION = ("merge", "in_pull_request", "no_source_change", "no_test_change")


def _why_not_a_candidate(change: Change) -> Refusal | None:
    """What the names of its files already tell."""
    commit = change.commit
    if not change.base:
        return Refusal("first_commit", "it has no parent here")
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


def _candidates(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if _why_not_a_candidate(change) is None]


def _is_for_format(refusal: Refusal) -> bool:
    check = failed_check(refusal)
    return check is not None and check.ruling.rule.check == "format"


def _places(history: ReadHistory) -> dict[str, Place]:
    places = {name: Place(part_of=why.part_of) for name, why in history.passed_over.items()}
    for change in history.changes:
        places[change.id] = Place(change.pull_request, base=None if change.starts_at_parent else change.base)
    return places


def _originals(groups: Sequence[Sequence[Change]], issues: Export) -> dict[str, str]:
    """For each change, the one that names its request. Two that close the same issues are counted once."""
    first_to_close: dict[frozenset[str], str] = {}
    found: dict[str, str] = {}
    for group in reversed(groups):
        original = group[0].id
        closed = frozenset(map(issues.name_of, closed_issues(group[0], issues).issues))
        if closed:
            original = first_to_close.setdefault(closed, original)
        found |= {change.id: original for change in group}
    return found


class _Miner(NamedTuple):
    repository: Repository
    module: str
    issues: Export
    originals: Mapping[str, str]
    settings: TaskSettings
    log: OutcomeLog
    failing_anyway: set[tuple[str, str]]

    def _task_id(self, commit_id: str) -> str:
        last_part = import_paths.without_major_version(self.module).rpartition("/")[2]
        name = re.sub(r"[^A-Za-z0-9]+", "-", last_part).strip("-").lower()[:100]
        return f"{name or 'commit'}-{commit_id[:12]}"

    def _make_task(self, change: Change, folder: Path) -> None:
        toolchain, base = releases.find(self.settings.go), change.base
        assert base
        repository = self.repository.widened(toolchain, base, change.id)
        before = repository.read(base)
        work = split(toolchain, before, repository.read(change.id))
        work, module_files = stand_ins.settle(work, self.module, self.settings.go, work.packages())
        keys = {
            "id": self._task_id(change.id),
            "logical_task_id": self._task_id(self.originals[change.id]),
            "source": repository.source(base) | module_files,
            "format": "changed",
            "origin": repository.origin(base, before.files)
            | {"commit": change.id, "date": change.commit.date},
        }
        parse = partial(solution.parse, toolchain, work.base, work.solved, {})
        request = request_for(change, self.issues, parse)
        keys = request.added_to(keys)
        make = partial(
            making.make, folder, work, request.text, self.settings, failing_anyway=self.failing_anyway
        )
        try:
            make(keys)
        except Refusal as error:
            if not _is_for_format(error):
                raise
            # Today's gofmt differs from the one that an old commit was written with.
            make(keys | {"format": "off"})

    def _kept_task(self, changes: Sequence[Change]) -> str | None:
        """An earlier run that did not see a pull request may have made a task of a commit within it."""
        for change in changes:
            for commit in change.commit, *change.inner:
                if task := self.log.kept_as(commit.id):
                    return task
        return None

    def is_settled(self, group: Sequence[Change]) -> bool:
        return all(self.log.is_settled(change.id) for change in _candidates(group))

    def try_request(self, group: Sequence[Change]) -> None:
        """At most one change of a request becomes a task: the oldest that can."""
        candidates = _candidates(group)
        kept = self._kept_task(candidates)
        for change in candidates:
            if kept is None:
                make = partial(self._make_task, change)
                kept = self.log.attempt(change.id, self._task_id(change.id), make).task
            elif not self.log.is_settled(change.id):
                why = Refusal("same_request", f"it repeats, reverts or holds the change of {kept}")
                self.log.drop(change.id, why, kept)

    def made_without_issue(self, changes: Sequence[Change]) -> list[str]:
        """The tasks of an earlier run that would now get an issue's text."""
        found = []
        for change in changes:
            if (task := self.log.kept_as(change.id)) and closed_issues(change, self.issues).issues:
                prompt = self.log.prompt_of(change.id)
                if prompt is None or prompt.source != "issue":
                    found.append(task)
        return found


def _drop_the_rest(history: ReadHistory, log: OutcomeLog) -> None:
    """Record each commit that needs no build. A task that an earlier run made of one stays."""
    refusals = {name: Refusal(why.reason, why.detail) for name, why in history.passed_over.items()}
    for change in history.changes:
        if refusal := _why_not_a_candidate(change):
            refusals[change.id] = refusal
        else:
            log.forget(change.id, _OF_ANOTHER_DIVISION)
    for commit in history.commits:
        if commit.id in refusals and not log.kept_as(commit.id):
            log.drop(commit.id, refusals[commit.id])


def mine(
    place: Path,
    out: Path,
    settings: TaskSettings,
    *,
    revisions: Sequence[str] = ("HEAD",),
    address: str | None = None,
    issues: Sequence[Path] = (),
    most: int | None = None,
    jobs: int = 1,
    progress: Progress = no_progress,
    note: Callable[[str], None] = lambda text: None,
) -> OutcomeSummary:
    """Work from the newest commit back, until `most` are kept. A second call goes on where one ended.

    With `address`, tasks fetch their source from that URL, and so work on other machines too.
    `issues` are exports, from which a change gets the text of the issue that it closes.
    """
    settings.require_valid()
    entries = export.read(issues)
    repository = provenance.open_repository(place)
    if address:
        repository = repository._replace(address=address)
    module = repository.module(releases.find(settings.go))
    exported = reading.export_for(repository, module, entries)
    history = reading.read(repository, revisions, exported)
    with outcomes.opened(out, settings) as log:
        log.places = _places(history)
        _drop_the_rest(history, log)
        fingerprints = same_request.fingerprints(repository.path, _candidates(history.changes))
        groups = same_request.groups(history.changes, fingerprints)
        originals = _originals(groups, exported)
        miner = _Miner(repository, module, exported, originals, settings, log, failing_anyway=set())
        if stale := miner.made_without_issue(history.changes):
            note(
                f"these were made without their issue's text, and stay so: {first_few(stale, _MOST_NAMED)}. "
                "Delete a task's folder to have it made again."
            )
        pending = [group for group in groups if not miner.is_settled(group)]
        with log.showing(progress, "mining", len(pending), most) as advance:
            log.work_through(pending, miner.try_request, advance, jobs=jobs, most=most)
        return log.summary(commit.id for commit in history.commits)
