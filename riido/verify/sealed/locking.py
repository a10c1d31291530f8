"""Lock a task, with errors that may be passed on."""

from pathlib import Path
from typing import Literal

from riido.task.loading import Task
from riido.verify.locking import locker
from riido.verify.sealed.folders import withholding_errors_of


def lock(
    folder: str | Path,
    *,
    go: str | None = None,
    runs: int = 3,
    flaky_contract: Literal["refuse", "exclude"] = "refuse",
    compare_paths: bool = True,
    show_sealed: bool = False,
) -> Task:
    """As `locker.lock`, but an error about a sealed task has only its code, unless `show_sealed` is set."""
    with withholding_errors_of(folder, show_sealed=show_sealed):
        return locker.lock(
            folder, go=go, runs=runs, flaky_contract=flaky_contract, compare_paths=compare_paths
        )
