"""Limits on a candidate."""

from riido.core.limits import MIB, Limit

TAKEN_FILES = Limit("what is taken from a candidate", 10_000, "files")
GO_FILE = Limit("a changed Go file", 16 * MIB, "bytes")
