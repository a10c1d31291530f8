"""riido for programs. These names are stable; all other modules are riido's own."""

import sys

from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.remote.client import Client
from riido.task.spec import Spec
from riido.verify.service import BadPatch
from riido.verify.verdict import Diagnostic, Verdict

# Windows can only call a server.
if sys.platform != "win32":
    from riido.batch.local import verify_all
    from riido.sandbox import Outcome
    from riido.shell.shell import Shell
    from riido.task.checkout import checkout
    from riido.task.loading import Task, shipped_ids
    from riido.task.loading import load as load_task
    from riido.verify.sealed.locking import lock as lock_task
    from riido.verify.sealed.pool import VerifierPool
    from riido.verify.sealed.verifier import Verifier

__all__ = [
    "BadPatch",
    "Client",
    "Diagnostic",
    "Outcome",
    "Refusal",
    "RiidoError",
    "Shell",
    "Spec",
    "Task",
    "Unavailable",
    "Verdict",
    "Verifier",
    "VerifierPool",
    "checkout",
    "load_task",
    "lock_task",
    "shipped_ids",
    "verify_all",
]
