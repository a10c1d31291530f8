"""Limits on a task."""

from riido.core.limits import MIB, Limit

LOCK = Limit("a task's lock", 256 * MIB, "bytes")
