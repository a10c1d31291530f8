"""Limits on what other tools hand to riido."""

from riido.core.limits import GIB, Limit

HARBOR_WORK = Limit("an agent's work in Harbor", GIB, "bytes")
