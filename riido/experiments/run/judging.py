"""Verify the candidates of a run's attempts, from any number of threads."""

import threading

from riido.core.errors import RiidoError, Unavailable
from riido.core.system.threads import processors
from riido.experiments.ledger.receipts import Judgement
from riido.experiments.run.candidate import CapturedCandidate
from riido.sandbox import abandoning
from riido.task.loading import Task
from riido.verify.open_tasks import OpenTasks
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

# After a fault of the machine. The attempt is paid for, and other agents may have caused a brief shortage.
_MORE_TRIES = 2


def _without_verdict(machine_fault: str | None) -> Judgement:
    return Judgement(
        status="verifier_unknown",
        reason=machine_fault or "unreadable_candidate",
        cause="environment" if machine_fault else "candidate",
        terminal_passes=None,
    )


class Judge:
    def __init__(self) -> None:
        self._open = OpenTasks(processors())

    def _verify(self, task: Task, patch: bytes, abandoned: threading.Event) -> Verdict | RiidoError:
        if abandoned.is_set():
            return Unavailable("abandoned", "the run was told to end")
        with abandoning.when(abandoned):
            return self._open.verify(task.id, lambda: Verifier(task), lambda verifier: verifier.verify(patch))

    def judge(
        self, task: Task, captured: CapturedCandidate, abandoned: threading.Event
    ) -> tuple[Judgement, Verdict | None]:
        """There is no verdict if the verifier could not read the candidate, or never began."""
        if captured.patch is None:
            return _without_verdict(captured.machine_fault), None
        found = self._verify(task, captured.patch, abandoned)
        for _ in range(_MORE_TRIES):
            if isinstance(found, Verdict) and found.cause == "environment":
                found = self._verify(task, captured.patch, abandoned)
        if isinstance(found, Verdict):
            return Judgement.of(found), found
        return _without_verdict(found.code if isinstance(found, Unavailable) else None), None
