"""The one way to run an untrusted process."""

from riido.sandbox.job import Job, Limits, Mount, Outcome
from riido.sandbox.supervision import Session, close_idle, require_working, run

__all__ = ["Job", "Limits", "Mount", "Outcome", "Session", "close_idle", "require_working", "run"]
