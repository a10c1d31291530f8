"""Run a job that its caller can end."""

import logging
import subprocess
import threading
from collections.abc import Callable
from contextlib import ExitStack

from riido.core import files
from riido.core.system import command_log
from riido.core.system.threads import in_background
from riido.sandbox.job import Ending, Job, Outcome
from riido.sandbox.supervision import Sandbox

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 0.04
# Says why the job must end now, if it must.
Objection = Callable[[], Ending | None]


def _attend(sandbox: Sandbox, objection: Objection, has_ended: threading.Event) -> Ending | None:
    try:
        while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
            if ending := objection():
                return ending
        return None
    finally:
        if not has_ended.is_set():
            sandbox.process.kill()


def run(job: Job, objection: Objection) -> Outcome:
    """Run an agent's job, which takes no turn. Another thread calls `objection` while it runs."""
    with (
        command_log.LoggedCommand(_log, "sandbox", job.logged_as or job.argv) as logged,
        ExitStack() as stack,
    ):
        stdin = stack.enter_context(files.in_memory(job.stdin)) if job.stdin else subprocess.DEVNULL
        sandbox = Sandbox(stack, job._replace(is_agent=True), stdin)
        has_ended = threading.Event()
        with in_background(lambda: _attend(sandbox, objection, has_ended)) as objected:
            try:
                ending = sandbox.watch(None) or "exited"
            finally:
                has_ended.set()
        outcome = sandbox.outcome(ending)
        if outcome.ending == "killed":
            outcome = outcome._replace(ending=objected.result() or "killed")
        logged.ending = outcome.described
        return outcome
