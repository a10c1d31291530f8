"""Honest counts. Repeats, models, versions and copies add records or versions, and never a request."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from riido.core.records import Record
from riido.experiments.counts import partitions
from riido.experiments.counts.identity import identify
from riido.experiments.counts.partitions import PartitionProblem
from riido.experiments.ledger.runs import RecordedRun
from riido.experiments.plan.experiment_file import Domain
from riido.experiments.plan.requests import TaskRequest
from riido.task.definition import Partition

FINAL_REQUESTS_FOR_A_CLAIM = 2400


class CountedAttempt(NamedTuple):
    request: TaskRequest
    control: bool
    training_eligible: bool = False


class Coverage(Record):
    requests: int
    versions: int
    records: int
    families: int
    repositories: int


class Finals(Record):
    protected: int
    missing: int


class Counts(Record):
    schema: Literal["riido.counts/1"] = "riido.counts/1"
    # All that is defined, attempted or not.
    defined: Coverage
    model_attempts: Coverage
    controls: Coverage
    source_candidates: int
    training_eligible_records: int
    partitions: dict[str, int]
    final_requests: dict[str, Finals]
    problems: list[PartitionProblem]


def missing_for_a_claim(protected: int) -> int:
    return max(0, FINAL_REQUESTS_FOR_A_CLAIM - protected)


def attempts_of(run: RecordedRun) -> dict[Hashable, CountedAttempt]:
    """By manifest and slot, so that two copies of the same results count once."""
    is_reviewed = run.plan.manifest.statements.training_review is not None
    attempts: dict[Hashable, CountedAttempt] = {}
    for receipt in run.results.receipts:
        request = run.plan.children[receipt.task].request
        is_eligible = is_reviewed and not receipt.control and request.partition in ("development", "training")
        attempts[run.plan.digest, receipt.slot] = CountedAttempt(request, receipt.control, is_eligible)
    return attempts


class _DistinctRequests:
    """Versions and copies, sorted into requests. Each request is known by a number."""

    def __init__(self, requests: Sequence[TaskRequest]) -> None:
        self._numbers = dict(zip(requests, identify(requests), strict=True))
        # A request has one family and one repository, however its copies are labelled.
        self._families: dict[int, str] = {}
        self._repositories: dict[int, str] = {}
        # A history file gives no version, but may name a task that has one.
        self._version_of_task: dict[str, str] = {}
        for request, number in self._numbers.items():
            if request.family:
                self._families.setdefault(number, request.family.casefold())
            if request.repository:
                self._repositories.setdefault(number, request.repository)
            if request.version:
                self._version_of_task[request.task] = request.version

    def _version(self, request: TaskRequest) -> str:
        return request.version or self._version_of_task.get(request.task, request.task)

    def coverage(self, some: Sequence[TaskRequest], records: int) -> Coverage:
        versions = {(self._numbers[request], self._version(request)) for request in some}
        numbers = {number for number, _ in versions}
        families = {self._families[number] for number in numbers if number in self._families}
        repositories = {self._repositories[number] for number in numbers if number in self._repositories}
        return Coverage(
            requests=len(numbers),
            versions=len(versions),
            records=records,
            families=len(families),
            repositories=len(repositories),
        )

    def past_development(self, faulty: Collection[TaskRequest]) -> list[TaskRequest]:
        """Each request that has left development, once: with its first partition past it, and that domain."""
        first: dict[int, TaskRequest] = {}
        for request, number in self._numbers.items():
            if request.partition != "development" and request not in faulty:
                first.setdefault(number, request)
        return list(first.values())


def _by_partition(past_development: Sequence[TaskRequest], total: int) -> dict[str, int]:
    sizes = Counter(request.partition for request in past_development)
    sizes["development"] = total - len(past_development)
    return {name: sizes[name] for name in get_args(Partition)}


def _finals(past_development: Sequence[TaskRequest], domain: str) -> Finals:
    protected = [request for request in past_development if request.is_final_in(domain)]
    return Finals(protected=len(protected), missing=missing_for_a_claim(len(protected)))


def count(
    defined: Iterable[TaskRequest],
    attempts: Sequence[CountedAttempt],
    candidates: int = 0,
    known: Sequence[TaskRequest] = (),
) -> Counts:
    """`known` requests are not counted. They only show which of the others are no longer protected."""
    attempted = [attempt.request for attempt in attempts]
    by_models = [attempt.request for attempt in attempts if not attempt.control]
    by_controls = [attempt.request for attempt in attempts if attempt.control]
    eligible = [attempt for attempt in attempts if attempt.training_eligible]

    requests = list(dict.fromkeys([*defined, *attempted]))
    distinct = _DistinctRequests(requests)
    everything = distinct.coverage(requests, len(attempts))
    problems = partitions.problems(requests, known)
    past_development = distinct.past_development(problems)
    return Counts(
        defined=everything,
        model_attempts=distinct.coverage(by_models, len(by_models)),
        controls=distinct.coverage(by_controls, len(by_controls)),
        source_candidates=candidates,
        training_eligible_records=len(eligible),
        partitions=_by_partition(past_development, everything.requests),
        final_requests={domain: _finals(past_development, domain) for domain in get_args(Domain)},
        problems=list(dict.fromkeys(problems.values())),
    )
