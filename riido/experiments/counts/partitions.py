"""The rules for partitions: a group stays in one, and a final request was never in another."""

from collections.abc import Mapping, Sequence
from typing import Literal

from riido.core.errors import Refusal
from riido.core.records import Record
from riido.experiments.counts.identity import identify
from riido.experiments.plan.requests import TaskRequest


class PartitionProblem(Record):
    code: Literal["final_not_protected", "group_split"]
    task: str
    message: str


def _may_share_a_group(partition: str, other: str) -> bool:
    if partition in (other, "development"):
        return True
    # What was read in development may go on to any partition but the final one.
    return other == "development" and partition != "final"


def _problem(request: TaskRequest, group: Mapping[str, TaskRequest]) -> PartitionProblem | None:
    """`group` has the first member of the request's group in each partition."""
    for other in group.values():
        if _may_share_a_group(request.partition, other.partition):
            continue
        twin = "itself" if other.task == request.task else other.task
        marked = f"{request.task} is marked {request.partition}"
        return PartitionProblem(
            code="final_not_protected" if request.partition == "final" else "group_split",
            task=request.task,
            message=f"{marked}, but is one group with {twin} in {other.partition}",
        )
    return None


def problems(
    requests: Sequence[TaskRequest], known: Sequence[TaskRequest]
) -> dict[TaskRequest, PartitionProblem]:
    """Check the partitions of `requests`, against each other and against all else that is `known`."""
    everything = [*requests, *known]
    leaders = identify(everything, groups=True)
    groups: dict[int, dict[str, TaskRequest]] = {}
    for leader, request in zip(leaders, everything, strict=True):
        groups.setdefault(leader, {}).setdefault(request.partition, request)
    found = {}
    for index, request in enumerate(requests):
        if problem := _problem(request, groups[leaders[index]]):
            found[request] = problem
    return found


def require_sound(planned: Sequence[TaskRequest], domain: str, known: Sequence[TaskRequest]) -> None:
    """Refuse the requests of an experiment in `domain` if they break a rule."""
    found = list(problems(planned, known).values())
    if found:
        raise Refusal(found[0].code, found[0].message, "Keep the group in the partition where it was first.")
    has_finals = any(request.partition == "final" for request in planned)
    strays = [request.task for request in planned if not request.is_final_in(domain)]
    if has_finals and strays:
        message = f"the experiment has final tasks, but {strays[0]} is no final task of the domain {domain}"
        remedy = "Give the final tasks of each domain their own experiment."
        raise Refusal("mixed_partitions", message, remedy)
