"""Find what published results leave out of sealed tasks, for someone who holds it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from riido.core import files
from riido.core.digests import sha256
from riido.core.errors import Refusal, Unavailable
from riido.core.limits import RECORD
from riido.experiments.ledger import storage
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.plan import planned_tasks
from riido.experiments.plan.manifest import ChildPlan
from riido.task import loading as tasks
from riido.task.catalog import TaskFolder
from riido.task.loading import Task

_REMEDY = "If you hold the tasks and the ledger, run `riido replay DIR --tasks FOLDER --ledger LEDGER`."


def _missing(message: str) -> Unavailable:
    """What the reader lacks says nothing against the evidence."""
    return Unavailable("sealed", message, _REMEDY)


class WithheldFiles:
    """Each file is held to its published digest, so it does not matter where it comes from."""

    def __init__(self, published: Path, task_folder: Path | None, ledgers: Sequence[Path]) -> None:
        self._published = published
        self._tasks = TaskFolder(task_folder) if task_folder else None
        self._ledgers = ledgers

    def _candidates(self, slot: int) -> Iterator[bytes]:
        for ledger in self._ledgers:
            path = storage.attempt_folder(ledger, slot) / storage.CANDIDATE
            if path.is_file():
                yield files.read_bytes(path, RECORD)

    def candidate(self, receipt: Receipt) -> bytes:
        for patch in self._candidates(receipt.slot):
            if sha256(patch) == receipt.candidate:
                return patch
        if self._ledgers:
            raise _missing(f"no given ledger holds the candidate of slot {receipt.slot}")
        raise _missing(f"{receipt.task} is sealed, so its candidates were not published or verified again")

    def task(self, child: ChildPlan) -> Task:
        """Without a folder of tasks, it is found if the results lie beside the plan."""
        try:
            if self._tasks is None:
                return planned_tasks.load(self._published, child)
            task = tasks.load(self._tasks.locate(child.task))
            planned_tasks.require_planned(task, child)
            return task
        except Refusal as error:
            raise _missing(f"the sealed task {child.task} is not at hand: {error.message}") from error
