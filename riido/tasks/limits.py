"""Limits on tasks and candidates."""

from riido.core.limits import MIB, Limit

LOCK = Limit("a task's lock", 256 * MIB, "bytes")
PATCH = Limit("a patch", 64 * MIB, "bytes")
HUNKS = Limit("a patch", 100_000, "hunks")
SECTIONS = Limit("the part of a patch for one file", 1000, "sections")
CHANGED_BYTES = Limit("all versions of the files that a candidate changes", 256 * MIB, "bytes")
TAKEN_FILES = Limit("what is taken from a candidate", 10_000, "files")
GO_FILE = Limit("a changed Go file", 16 * MIB, "bytes")
