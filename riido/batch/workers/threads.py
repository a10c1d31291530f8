"""Verify a batch's candidates in this process, whether it is the controller or a worker."""

from collections.abc import Iterable, Iterator
from functools import partial

from riido.batch.local import overlapping
from riido.batch.workers.candidates import Assignment, Outcome, Settings, encode
from riido.batch.workers.open_tasks import OpenTasks
from riido.core.errors import RiidoError
from riido.verify.verifier import Verifier


def verify_each(
    assignments: Iterable[Assignment], settings: Settings, jobs: int, places: int
) -> Iterator[tuple[int, Outcome]]:
    """Take an assignment whenever there is room: `jobs` busy verdicts, and `places` with those asleep."""
    tasks = OpenTasks()

    def verify(assignment: Assignment) -> tuple[int, Outcome]:
        candidate = assignment.candidate
        opener = partial(Verifier, candidate.task, **settings._asdict())
        outcome = tasks.verify(candidate.task, opener, candidate.patch, assignment.threads)
        return candidate.number, outcome if isinstance(outcome, RiidoError) else encode(outcome)

    return overlapping(verify, assignments, jobs, places)
