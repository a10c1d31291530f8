"""From a patch to its reward, through a verifier that all callers in a process share."""

import os
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Refusal, Unavailable
from riido.core.forks import ThreadLock
from riido.integrations.rewards.scores import all_or_nothing, is_partial, partial_credit
from riido.integrations.services import open_service
from riido.verify.service import BadPatch, VerifierService
from riido.verify.verdict import Verdict
from riido.verify.withholding import fault_in_words

_lock = ThreadLock()
# By process too: a forked child must not use its parent's connections.
_services: dict[tuple[int, Path | str | None, str | None, bool], VerifierService] = {}


class Scored(NamedTuple):
    reward: float
    # The verdict's, or the code of the error for which the patch got none.
    reason: str


def _require_sound_machine(verdict: Verdict) -> None:
    if verdict.cause == "environment":
        detail = fault_in_words(verdict)
        raise Unavailable(verdict.reason, f"the machine could not judge work on {verdict.task}: {detail}")


class Judge:
    """It holds only settings, so it can be pickled. Trainers have no moment at which to close a verifier."""

    def __init__(
        self, tasks: str | Path | None, server: str | None, reward: str, show_sealed: bool = False
    ) -> None:
        # From a command line it may come as text, and "no" would be true.
        if not isinstance(show_sealed, bool):
            raise Refusal("invalid_setting", f"`show_sealed` is {show_sealed!r}", "Give true or false.")
        self._show_sealed = show_sealed
        # A worker may have another working folder.
        self._tasks = Path(tasks).absolute() if tasks else tasks
        self._server = server
        self._is_partial = is_partial(reward)

    def service(self) -> VerifierService:
        key = os.getpid(), self._tasks, self._server, self._show_sealed
        with _lock:
            if key not in _services:
                _services[key] = open_service(self._tasks, self._server, show_sealed=self._show_sealed)
            return _services[key]

    def verify(self, task_id: str, patch: bytes) -> Verdict:
        return self.service().verify(task_id, patch, fail_fast=not self._is_partial)

    async def verify_async(self, task_id: str, patch: bytes) -> Verdict:
        return await self.service().verify_async(task_id, patch, fail_fast=not self._is_partial)

    def worth(self, verdict: Verdict) -> float:
        """An unknown that the candidate caused earns 0, or a policy would learn to cause it."""
        _require_sound_machine(verdict)
        return partial_credit(verdict) if self._is_partial else all_or_nothing(verdict)

    def score(self, task_id: str, patch: bytes) -> Scored:
        """Raises `Unavailable` for a machine's fault, and `Refusal` for a mistake of the user's."""
        try:
            verdict = self.verify(task_id, patch)
        except BadPatch as refusal:
            # A bad patch must not hide a wrong id.
            self.service().spec(task_id)
            return Scored(0.0, refusal.code)
        return Scored(self.worth(verdict), verdict.reason)
