"""Build a locked task's reference. It built at lock, so its failure to do so is no candidate's."""

from collections.abc import Iterator
from contextlib import contextmanager

from riido.core.errors import Unavailable
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed


@contextmanager
def reference_build(prepared: PreparedTask, threads: int) -> Iterator[CandidateBuild]:
    try:
        with open_build(prepared, prepared.reference.taken, threads) as build:
            build.compile()
            yield build
    except CheckFailed as failure:
        message = f"the reference does not build here: {failure.ruling.diagnostics[0]}"
        raise Unavailable(
            "reference_fails", message, "Run `riido doctor`, or lock the task again."
        ) from failure
