"""Honest counts. Repeats, models, versions and copies add records or versions, and never a request."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from riido.core.records import Record
from riido.experiments.plan.experiment import Domain
from riido.experiments.plan.requests import Partition, Request, identify

FINAL_REQUESTS_FOR_A_CLAIM = 2400


class Attempted(NamedTuple):
    request: Request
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


class Problem(Record):
    code: Literal["final_not_protected", "group_split"]
    task: str
    message: str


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
    problems: list[Problem]


def problems(requests: Sequence[Request], known: Sequence[Request] = ()) -> dict[Request, Problem]:
    """Check the partitions of `requests`, against each other and against all else that is `known`."""
    everything = [*requests, *known]
    groups = identify(everything, groups=True)
    members: dict[int, dict[str, Request]] = {}
    for group, request in zip(groups, everything, strict=True):
        members.setdefault(group, {}).setdefault(request.partition, request)
    found = {}
    for group, request in zip(groups, requests, strict=False):
        # What was read in development may go on to any partition but the final one.
        allowed = {request.partition} if request.partition == "final" else {request.partition, "development"}
        other = next((each for name, each in members[group].items() if name not in allowed), None)
        if other and request.partition != "development":
            twin = "itself" if other.task == request.task else other.task
            message = f"{request.task} is marked {request.partition}, "
            message += f"but is one group with {twin} in {other.partition}"
            is_exposed = request.partition == "final"
            found[request] = Problem(
                code="final_not_protected" if is_exposed else "group_split",
                task=request.task,
                message=message,
            )
    return found


def count(
    defined: Iterable[Request],
    attempts: Sequence[Attempted],
    candidates: int = 0,
    known: Sequence[Request] = (),
) -> Counts:
    """`known` requests are not counted. They only show which of the others are no longer protected."""
    requests = [*dict.fromkeys([*defined, *(attempt.request for attempt in attempts)])]
    leader = dict(zip(requests, identify(requests), strict=True))
    # A request has one family and one repository, however its copies are labelled.
    families = {
        leader[request]: request.family.casefold() for request in reversed(requests) if request.family
    }
    places = {leader[request]: request.repository for request in reversed(requests) if request.repository}
    versions = {request.task: request.version for request in requests if request.version}

    def coverage(some: Sequence[Request], records: int) -> Coverage:
        distinct = {leader[request] for request in some}
        return Coverage(
            requests=len(distinct),
            versions=len(
                {(leader[each], each.version or versions.get(each.task, each.task)) for each in some}
            ),
            records=records,
            families=len({families[each] for each in distinct if each in families}),
            repositories=len({places[each] for each in distinct if each in places}),
        )

    faults = problems(requests, known)
    # A request counts once: in its first partition past development, and in its first domain.
    settled = {
        leader[each]: each
        for each in reversed(requests)
        if each.partition != "development" and each not in faults
    }
    partitions = [
        settled[each].partition if each in settled else "development" for each in {*leader.values()}
    ]
    finals = [request.domain for request in settled.values() if request.partition == "final"]
    by_models = [attempt.request for attempt in attempts if not attempt.control]
    by_controls = [attempt.request for attempt in attempts if attempt.control]
    return Counts(
        defined=coverage(requests, len(attempts)),
        model_attempts=coverage(by_models, len(by_models)),
        controls=coverage(by_controls, len(by_controls)),
        source_candidates=candidates,
        training_eligible_records=sum(attempt.training_eligible for attempt in attempts),
        partitions={name: partitions.count(name) for name in get_args(Partition)},
        final_requests={
            domain: Finals(
                protected=finals.count(domain),
                missing=max(0, FINAL_REQUESTS_FOR_A_CLAIM - finals.count(domain)),
            )
            for domain in get_args(Domain)
        },
        problems=[*dict.fromkeys(faults.values())],
    )
