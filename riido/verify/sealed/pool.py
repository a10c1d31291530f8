"""The verifier of a folder of tasks, for verdicts that leave riido."""

from functools import partial
from pathlib import Path

from riido.task.loading import Task
from riido.verify import pool, verifier
from riido.verify.sealed.folders import withholding_errors_of
from riido.verify.sealed.verifier import Verifier


def _open(folder: Path, *, go: str | None, go_root: Path | None, show_sealed: bool) -> verifier.Verifier:
    return Verifier(folder, go=go, go_root=go_root, show_sealed=show_sealed)


class VerifierPool(pool.VerifierPool):
    """One object for a folder of any number of tasks.

    A sealed task's verdicts hold only digests and outcomes, unless `show_sealed` is set.
    The base class says what the other arguments mean.
    """

    def __init__(
        self,
        tasks: Path | str | None = None,
        *,
        most_open: int = pool.MOST_OPEN,
        go: str | None = None,
        go_root: Path | None = None,
        show_sealed: bool = False,
    ) -> None:
        super().__init__(tasks, most_open=most_open, go=go, go_root=go_root)
        self._new_verifier = partial(_open, go=go, go_root=go_root, show_sealed=show_sealed)
        self._show_sealed = show_sealed

    def task(self, task_id: str) -> Task:
        with withholding_errors_of(self._folder.locate(task_id), show_sealed=self._show_sealed):
            return super().task(task_id)

    def partition(self, task_id: str) -> str:
        return self.task(task_id).definition.partition
