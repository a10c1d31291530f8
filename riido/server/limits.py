"""Limits on what clients may ask of a server. Those on one request are in `riido.remote.limits`."""

from riido.core.limits import MIB, Limit

MOST_WAITING = 1024
HELD_BYTES = Limit("all the requests that a server has in hand", 512 * MIB, "bytes")
# For a whole request to arrive, and for each part of it. A stalled one would hold up the server's end.
UPLOAD_SECONDS, SILENT_SECONDS = 300, 20
SHORTEST_TOKEN = 8
