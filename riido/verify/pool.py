"""One object for a folder of any number of tasks."""

from functools import partial
from pathlib import Path

from riido.core.errors import Refusal, RiidoError
from riido.golang import toolbox
from riido.task.catalog import TaskFolder, edition_of
from riido.task.checkout import source_of
from riido.task.loading import Task, load
from riido.task.spec import Spec
from riido.verify.candidate.capturing import capture
from riido.verify.open_tasks import OpenTasks
from riido.verify.service import VerifierService
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier

MOST_OPEN = 32


class VerifierPool(VerifierService):
    """Keeps the `most_open` tasks open that were used last, and those with a verdict under way.

    With no `tasks` it has the shipped ones. `Verifier` says what `go` and `go_root` mean.
    """

    def __init__(
        self,
        tasks: Path | str | None = None,
        *,
        most_open: int = MOST_OPEN,
        go: str | None = None,
        go_root: Path | None = None,
    ) -> None:
        if most_open < 0:
            raise Refusal("invalid_setting", f"most_open is {most_open}", "Give 0 or more.")
        self._folder = TaskFolder(tasks)
        self._open = OpenTasks(most_open)
        self._new_verifier = partial(Verifier, go=go, go_root=go_root)

    def task_ids(self) -> list[str]:
        return self._folder.ids()

    def task(self, task_id: str) -> Task:
        return load(self._folder.locate(task_id))

    def spec(self, task_id: str) -> Spec:
        return Spec.model_validate(self.task(task_id).spec())

    def checkout(self, task_id: str, folder: Path) -> None:
        source_of(self.task(task_id)).check_out(folder)

    def capture(self, task_id: str, folder: Path) -> bytes:
        task = self.task(task_id)
        return capture(source_of(task), task.definition.mutable, folder)

    def verify(self, task_id: str, candidate: Path | bytes, *, fail_fast: bool = False) -> Verdict:
        folder = self._folder.locate(task_id)
        outcome = self._open.verify(
            (folder, edition_of(folder)),
            partial(self._new_verifier, folder),
            lambda verifier: verifier.verify(candidate, fail_fast=fail_fast),
        )
        if isinstance(outcome, RiidoError):
            raise outcome
        return outcome

    async def verify_async(
        self, task_id: str, candidate: Path | bytes, *, fail_fast: bool = False
    ) -> Verdict:
        # Slow to import, and already loaded by whoever awaits this.
        import asyncio  # noqa: PLC0415

        return await asyncio.to_thread(self.verify, task_id, candidate, fail_fast=fail_fast)

    def close(self) -> None:
        """Let go of every file and process that no verdict is using. A later call opens them again."""
        self._open.drop_idle()
        toolbox.close_idle()
