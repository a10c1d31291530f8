"""riido for programs. These names are stable; all other modules are riido's own."""

from riido.batch.local import verify_all
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.sandbox import Outcome
from riido.shell.shell import Shell
from riido.task.checkout import checkout
from riido.task.loading import Task, shipped_ids
from riido.task.loading import load as load_task
from riido.verify.locking.locker import lock as lock_task
from riido.verify.verdict import Diagnostic, Verdict
from riido.verify.verifier import Verifier

__all__ = [
    "Diagnostic",
    "Outcome",
    "Refusal",
    "RiidoError",
    "Shell",
    "Task",
    "Unavailable",
    "Verdict",
    "Verifier",
    "checkout",
    "load_task",
    "lock_task",
    "shipped_ids",
    "verify_all",
]
