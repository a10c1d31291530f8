"""riido for programs. These names are stable; all other modules are riido's own."""

from riido.batch.local import verify_all
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.tasks.checkout import checkout
from riido.tasks.locking import lock as lock_task
from riido.tasks.task import Task, shipped_ids
from riido.tasks.task import load as load_task
from riido.tasks.verdict import Diagnostic, Verdict
from riido.tasks.verifier import Verifier

__all__ = [
    "Diagnostic",
    "Refusal",
    "RiidoError",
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
