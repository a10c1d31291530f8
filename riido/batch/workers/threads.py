"""Verify a batch's candidates in this process, whether it is the controller or a worker."""

from functools import partial

from riido.batch.workers.candidates import Assignment, Outcome, Settings, encode
from riido.batch.workers.judging import judge
from riido.core.errors import RiidoError
from riido.verify.open_tasks import OpenTasks
from riido.verify.verifier import Verifier


def verify_assigned(tasks: OpenTasks, settings: Settings, assignment: Assignment) -> tuple[int, Outcome]:
    candidate, threads = assignment
    opener = partial(Verifier, candidate.task)
    name = candidate.task, candidate.edition
    outcome = judge(tasks, name, opener, settings.of(candidate), candidate.patch, threads)
    return candidate.number, outcome if isinstance(outcome, RiidoError) else encode(outcome)
