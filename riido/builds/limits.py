"""Limits on a build recipe. The source is held to the limits of any source tree."""

from riido.core.limits import Limit

TARGETS = Limit("the targets of a build recipe", 64, "targets")
FLAGS = Limit("the flags of a build recipe", 65_536, "bytes")
