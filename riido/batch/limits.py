"""Limits on a batch."""

from riido.core.limits import GIB, Limit

PREDICTIONS = Limit("a file of predictions", 2 * GIB, "bytes")
ROWS = Limit("a file of predictions", 1_000_000, "rows")
RESULTS = Limit("a batch's results", 64 * GIB, "bytes")
