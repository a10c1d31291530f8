"""Gather what there is to count: tasks, plans, published results, history files and mining journals."""

import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path

from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.limits import RECORD
from riido.core.records import ForeignRecord
from riido.experiments.counts import committed, history, partitions, tally
from riido.experiments.counts.tally import CountedAttempt, Counts
from riido.experiments.events import read_events
from riido.experiments.ledger import claims, runs
from riido.experiments.ledger.results import RESULTS_FILE
from riido.experiments.plan import plan_files, planned_tasks, requests
from riido.experiments.plan.manifest import MANIFEST_SCHEMA, ChildPlan
from riido.experiments.plan.plan_files import MANIFEST_FILE
from riido.experiments.plan.requests import TaskRequest
from riido.task import loading as tasks
from riido.task.loading import DEFINITION_FILE

_MINING_JOURNAL = "outcomes.jsonl"


class _MinedItem(ForeignRecord):
    item: str
    reason: str


def _is_manifest(path: Path) -> bool:
    return path.is_file() and f'"{MANIFEST_SCHEMA}"'.encode() in files.read_bytes(path, RECORD)


def _search(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        if DEFINITION_FILE in names or (MANIFEST_FILE in names and _is_manifest(Path(folder, MANIFEST_FILE))):
            subfolders.clear()
            yield Path(folder)
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith((history.SUFFIX, _MINING_JOURNAL)):
                yield Path(folder, name)


def _sources(path: Path) -> Iterable[Path]:
    """The folders of tasks and experiments that a path stands for, and the files that can be counted."""
    if path.is_dir():
        return _search(path)
    if path.name in (DEFINITION_FILE, MANIFEST_FILE, RESULTS_FILE):
        return [path.parent]
    return [path]


class _Census:
    def __init__(self) -> None:
        self.defined: list[TaskRequest] = []
        self.attempts: dict[Hashable, CountedAttempt] = {}
        self.candidates: set[str] = set()

    def add(self, source: Path) -> None:
        if (source / DEFINITION_FILE).is_file():
            self.defined.append(requests.of_task(tasks.read(source)))
        elif source.is_dir():
            self._add_experiment(source)
        elif source.name.lower().endswith(_MINING_JOURNAL):
            for mined in read_events(files.read_bytes(source, RECORD), _MinedItem):
                self.candidates.add(mined.item)
        else:
            self._add_history(records.read_toml(source, history.History))

    def _add_experiment(self, folder: Path) -> None:
        if not (folder / RESULTS_FILE).exists():
            self.defined += plan_files.read(folder).requests()
            return
        for run in runs.read(folder):
            self.defined += run.plan.requests()
            self.attempts |= tally.attempts_of(run)

    def _add_history(self, past: history.History) -> None:
        described = [task.request() for task in past.tasks]
        self.defined += described
        by_id = {request.task: request for request in described}
        for record in past.records:
            self.attempts[record.task, record.id] = CountedAttempt(by_id[record.task], record.control)
        self.candidates.update(past.source_candidates)


def _repositories_around(paths: Iterable[Path]) -> list[Path]:
    repositories = set()
    for path in paths:
        with suppress(Refusal):
            repository, _ = freezing.locate(path)
            repositories.add(repository)
    return sorted(repositories)


def _known_around(
    paths: Iterable[Path], found: Sequence[TaskRequest], found_in: Set[Path]
) -> list[TaskRequest]:
    """All that riido ships, and all that the repositories around `paths` hold, held or ran.

    None of it can clash with a development request, so the search is spared if `found` has no other.
    `found_in` has the folders that `found` describes, which are not read again.
    """
    if all(request.partition == "development" for request in found):
        return []
    repositories = _repositories_around(paths)
    census = _Census()
    for root in planned_tasks.SHIPPED, *repositories:
        for source in _sources(root):
            if source.resolve() not in found_in:
                with suppress(Refusal):
                    census.add(source)
    for repository in repositories:
        census.defined += claims.requests_run(repository)
        census.defined += committed.requests_in(repository)
    return list(dict.fromkeys(census.defined))


def require_partitions(
    children: Collection[ChildPlan], domain: str, plan_folder: Path, *others: Path
) -> None:
    """Hold a plan's requests to the rules for partitions, given all that is known around these paths."""
    planned = [child.request for child in children]
    folders = {planned_tasks.folder_of(plan_folder, child) for child in children}
    partitions.require_sound(planned, domain, _known_around([plan_folder, *others], planned, folders))


def count(paths: Sequence[Path]) -> Counts:
    """With no paths: the shipped tasks, and whatever is in the working directory."""
    paths = paths or [planned_tasks.SHIPPED, Path()]
    sources = []
    for path in paths:
        sources += [source.resolve() for source in _sources(path)]
    census = _Census()
    for source in dict.fromkeys(sources):
        census.add(source)
    known = _known_around(paths, census.defined, set(sources))
    return tally.count(census.defined, list(census.attempts.values()), len(census.candidates), known)
