"""Limits on one request to a server."""

from riido.core.limits import MIB, Limit

# The largest patch fits, in base64.
REQUEST = Limit("a request to a server", 96 * MIB, "bytes")
# Twice what the most candidates need. Each costs far more memory to parse than to send.
JSON_MARKS = Limit("a request to a server", 25_000, "strings, brackets and commas")
CANDIDATES = Limit("a request to a server", 1000, "candidates")
