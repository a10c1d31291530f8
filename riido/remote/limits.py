"""Limits on one request to a server."""

from riido.core.limits import MIB, Limit

# The largest patch fits, in base64.
REQUEST = Limit("a request to a server", 96 * MIB, "bytes")
CANDIDATES = Limit("a request to a server", 1000, "candidates")
