"""What a build is asked to make of one package's tests."""

from typing import NamedTuple

from riido.golang.build.binaries.unused_tests import Unused
from riido.golang.build.plan import Binary


class Target(NamedTuple):
    binary: Binary
    # The functions for which no code is needed.
    unused: Unused
    # If none of its tests runs, they only have to compile.
    is_linked: bool
