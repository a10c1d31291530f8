"""Limits on a patch."""

from riido.core.limits import GIB, MIB, Limit

PATCH = Limit("a patch", 64 * MIB, "bytes")
PATCH_LINES = Limit("a patch", 2_000_000, "lines")
PATCH_FILES = Limit("a patch", 100_000, "files")
COMMITS = Limit("a patch", 100_000, "commits")
NAMED_FOLDERS = Limit("all the file names in a patch", 500_000, "folders")
HUNKS = Limit("a patch", 100_000, "hunks")
SEARCHED_BYTES = Limit("the search for where a patch's hunks belong", GIB, "bytes")
SECTIONS = Limit("the part of a patch for one file", 1000, "sections")
CHANGED_BYTES = Limit("all versions of the files that a candidate changes", 256 * MIB, "bytes")
