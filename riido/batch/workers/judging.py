"""Judge one candidate as a worker does, whether that is a thread, a process or one of Dask's."""

import logging
from collections.abc import Callable, Hashable
from functools import partial

from riido.batch.workers.candidates import Assignment, Outcome, Settings, encode
from riido.core.errors import RiidoError
from riido.verify.open_tasks import OpenTasks
from riido.verify.sealed import verifier as sealed
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier
from riido.verify.withholding import fault_in_words, withheld

_log = logging.getLogger(__name__)


def judge(
    tasks: OpenTasks,
    name: Hashable,
    opener: Callable[..., sealed.Verifier],
    settings: Settings,
    patch: bytes,
    threads: int,
) -> Verdict | RiidoError:
    """`opener` takes the options of a `Verifier`."""

    def verify(verifier: Verifier) -> Verdict:
        verdict = verifier.verify(patch, threads=threads, fail_fast=settings.fail_fast)
        if not settings.withholds_contract:
            return verdict
        if verdict.cause == "environment":
            _log.warning("%s: %s (%s)", verdict.task, fault_in_words(verdict), verdict.reason)
        return withheld(verdict, verifier.task.contract)

    # A worker of Dask's serves batches with different options, so they are part of the name.
    options = {"go": settings.go, "go_root": settings.go_root, "show_sealed": settings.show_sealed}
    return tasks.verify((name, *options.values()), lambda: opener(**options), verify)


def verify_assigned(tasks: OpenTasks, settings: Settings, assignment: Assignment) -> tuple[int, Outcome]:
    candidate, threads = assignment
    opener = partial(sealed.Verifier, candidate.task)
    name = candidate.task, candidate.edition
    outcome = judge(tasks, name, opener, settings.of(candidate), candidate.patch, threads)
    return candidate.number, outcome if isinstance(outcome, RiidoError) else encode(outcome)
