"""Gather what there is to count: tasks, plans, published results, history files and mining journals."""

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import join

from riido.core import files, git, records
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.limits import RECORD
from riido.core.records import ForeignRecord
from riido.core.shipped import RECIPES
from riido.experiments.counts import history, tally
from riido.experiments.counts.tally import Attempted
from riido.experiments.events import read_events
from riido.experiments.ledger import claims, results
from riido.experiments.plan import plans, requests
from riido.experiments.plan.plans import MANIFEST_FILE, MANIFEST_SCHEMA, ChildPlan
from riido.experiments.plan.requests import Request
from riido.task import loading as tasks
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE

_MINING_JOURNAL = "outcomes.jsonl"


class _Mined(ForeignRecord):
    item: str
    reason: str


def attempts_of(run: results.Run) -> dict[Hashable, Attempted]:
    """By manifest and slot, so that two copies of the same results count once."""
    found: dict[Hashable, Attempted] = {}
    for receipt in run.results.receipts:
        request = run.plan.children[receipt.task].request
        is_reviewed = run.plan.manifest.statements.training_review is not None
        is_eligible = is_reviewed and not receipt.control and request.partition in ("development", "training")
        found[run.plan.digest, receipt.slot] = Attempted(request, receipt.control, is_eligible)
    return found


def _is_manifest(path: Path) -> bool:
    return path.is_file() and f'"{MANIFEST_SCHEMA}"'.encode() in files.read_bytes(path, RECORD)


def _sources(path: Path) -> Iterator[Path]:
    """The folders of tasks and experiments below a path, and the files that can be counted."""
    if not path.is_dir():
        yield path.parent if path.name in (DEFINITION_FILE, MANIFEST_FILE, results.RESULTS_FILE) else path
        return
    for folder, folders, names in os.walk(path):
        if DEFINITION_FILE in names or (MANIFEST_FILE in names and _is_manifest(Path(folder, MANIFEST_FILE))):
            folders.clear()
            yield Path(folder)
        else:
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            wanted = (
                name for name in sorted(names) if name.lower().endswith((history.SUFFIX, _MINING_JOURNAL))
            )
            yield from (Path(folder, name) for name in wanted)


class Census:
    def __init__(self) -> None:
        self.defined: list[Request] = []
        self.attempts: dict[Hashable, Attempted] = {}
        self.candidates: set[str] = set()

    def add(self, path: Path) -> None:
        if (path / DEFINITION_FILE).is_file():
            self.defined.append(requests.of_task(tasks.read(path)))
        elif path.is_dir():
            runs = results.read(path) if (path / results.RESULTS_FILE).exists() else []
            for plan in [run.plan for run in runs] or [plans.read(path)]:
                self.defined += [child.request for child in plan.children.values()]
            for run in runs:
                self.attempts |= attempts_of(run)
        elif path.name.lower().endswith(_MINING_JOURNAL):
            self.candidates |= {line.item for line in read_events(files.read_bytes(path, RECORD), _Mined)}
        else:
            past = records.read_toml(path, history.History)
            described = {task.id: task.request() for task in past.tasks}
            self.defined += [task.request() for task in past.tasks]
            self.attempts |= {(r.task, r.id): Attempted(described[r.task], r.control) for r in past.records}
            self.candidates |= {*past.source_candidates}


def _once_committed(repository: Path) -> Iterator[Request]:
    """Each task and child plan as any commit had it, so that relabelling or deleting one hides nothing."""
    patterns = [f"*{DEFINITION_FILE}", "*plans/*.json"]
    options = ["log", "--all", "-z", "--format=%H", "--name-only", "--no-renames", "--diff-filter=AM"]
    log = git.git(repository, *options, "--", *patterns, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    commit, names = "", []
    for word in os.fsdecode(log).split("\0")[:-1]:
        if re.fullmatch("[0-9a-f]{40,64}", word):
            commit = word
        else:
            names.append((commit, word.removeprefix("\n")))
    parts = ("prompt.md", "reference.patch")
    wanted = (
        f"{c}:{join(os.path.dirname(n), part)}" for c, n in names for part in (os.path.basename(n), *parts)
    )
    blobs = (blob or b"" for blob in git.read_blobs(repository, wanted))
    for (_, name), data, prompt, reference in zip(names, blobs, blobs, blobs, strict=True):
        with suppress(Refusal):
            if name.endswith(".json"):
                yield records.decode(data, ChildPlan, name).request
            else:
                definition = records.parse_toml(data.decode("utf-8-sig", "replace"), Definition, name)
                yield requests.describe(definition, prompt, {}, reference)


def _known_around(paths: Iterable[Path]) -> list[Request]:
    """All that riido ships, and all that the repositories around these paths hold, held or ran."""
    repositories, census = set(), Census()
    for path in paths:
        with suppress(Refusal):
            repositories.add(freezing.locate(path)[0])
    for source in (
        source for root in (RECIPES / "tasks", *sorted(repositories)) for source in _sources(root)
    ):
        with suppress(Refusal):
            census.add(source)
    for repository in sorted(repositories):
        census.defined += [*claims.requests_run(repository), *_once_committed(repository)]
    return [*dict.fromkeys(census.defined)]


def _known_for(found: Sequence[Request], paths: Iterable[Path]) -> list[Request]:
    return _known_around(paths) if any(request.partition != "development" for request in found) else []


def require_partitions(planned: Sequence[Request], domain: str, paths: Iterable[Path]) -> None:
    for problem in tally.problems(planned, _known_for(planned, paths)).values():
        raise Refusal(problem.code, problem.message, "Keep the group in the partition where it was first.")
    strays = [request.task for request in planned if (request.partition, request.domain) != ("final", domain)]
    if strays and any(request.partition == "final" for request in planned):
        message = f"the experiment has final tasks, but {strays[0]} is no final task of the domain {domain}"
        raise Refusal(
            "mixed_partitions", message, "Give the final tasks of each domain their own experiment."
        )


def count(paths: Sequence[Path]) -> tally.Counts:
    """With no paths: the shipped tasks, and whatever is in the working directory."""
    census, paths = Census(), paths or [RECIPES / "tasks", Path()]
    for source in dict.fromkeys(source.resolve() for path in paths for source in _sources(path)):
        census.add(source)
    known = _known_for(census.defined, paths)
    return tally.count(census.defined, [*census.attempts.values()], len(census.candidates), known)
