"""All that opening a shell finds out, which is enough to run its commands."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.sandbox import Job, Outcome, attended
from riido.sandbox.job import Ending
from riido.shell.running.commands import Command, command_job
from riido.shell.running.disk import DiskMeter
from riido.shell.running.lending import Checkout, lent


class ReadyShell(NamedTuple):
    """Whoever runs a command must hold the entries of the cache that the job mounts."""

    job: Job
    checkout: Checkout
    checkout_name: str
    # The folders that last from one command to the next.
    kept: Path

    @property
    def has_its_checkout(self) -> bool:
        return self.checkout.name() == self.checkout_name

    def run(self, command: Command, is_cancelled: Callable[[], bool] = lambda: False) -> Outcome:
        job = command_job(self.job, command)
        if not self.has_its_checkout:
            message = f"{self.checkout.folder} was removed or replaced after its shell was opened"
            raise Refusal("not_a_checkout", message, "Open a new shell.")
        with lent(self.checkout):
            disk = DiskMeter(self.checkout.folder, self.kept)

            def objection() -> Ending | None:
                if is_cancelled():
                    return "killed"
                return "scratch_limit" if disk.is_past_limit() else None

            return attended.run(job, objection)
