"""The verifier of one task, for verdicts that leave riido."""

from pathlib import Path

from riido.task.loading import Task, load
from riido.verify import verifier
from riido.verify.sealed.folders import withholding_errors, withholding_errors_of
from riido.verify.service import require_candidate
from riido.verify.verdict import Verdict
from riido.verify.withholding import of_sealed_task


class Verifier(verifier.Verifier):
    """Open a task once, then verify any number of candidates, from any number of threads.

    A sealed task's verdicts hold only digests and outcomes, unless `show_sealed` is set.
    The base class says what the other arguments mean.
    """

    def __init__(
        self,
        task: Task | str | Path,
        *,
        go: str | None = None,
        go_root: Path | None = None,
        wall_seconds: float | None = None,
        plain: bool = False,
        fail_fast: bool = False,
        show_sealed: bool = False,
    ) -> None:
        if not isinstance(task, Task):
            with withholding_errors_of(task, show_sealed=show_sealed):
                task = load(task)
        super().__init__(
            task, go=go, go_root=go_root, wall_seconds=wall_seconds, plain=plain, fail_fast=fail_fast
        )
        self._show_sealed = show_sealed

    def verify(
        self, candidate: Path | bytes, *, threads: int | None = None, fail_fast: bool = False
    ) -> Verdict:
        """Judge a folder, a patch file or a patch's bytes. Bad input raises `Refusal`."""
        # The caller's own mistakes quote nothing.
        require_candidate(candidate)
        is_sealed = self.task.definition.is_sealed
        with withholding_errors(when=is_sealed and not self._show_sealed):
            verdict = super().verify(candidate, threads=threads, fail_fast=fail_fast)
        return of_sealed_task(verdict, show_sealed=self._show_sealed) if is_sealed else verdict
