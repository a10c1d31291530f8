"""Limits on what tasks are made from."""

from riido.core.limits import GIB, MIB, Limit

COMMITS = Limit("a history to mine", 1_000_000, "commits")
CHANGED_GO_FILES = Limit("one mined commit", 200, "Go files")
DATASET = Limit("a dataset to import", 4 * GIB, "bytes")
ROWS = Limit("one line of a dataset, or a dataset that is one JSON value", 512 * MIB, "bytes")
SOLUTION = Limit("a patch to make a task from", 64 * MIB, "bytes")
