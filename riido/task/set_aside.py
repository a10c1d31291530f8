"""Why a lock does not require a test."""

from typing import Literal

from riido.core.records import SparseRecord

Why = Literal[
    "needs_network",
    "needs_program",
    "fails",
    "varies",
    "crashes",
    "passes_limit",
    "never_runs",
    "skips_itself",
]
# In the place of a test's name, it stands for all of a package's tests.
WHOLE_PACKAGE = "*"


class SetAside(SparseRecord):
    """A test that skips itself still runs. Any other is left out, with all its subtests."""

    reason: Why
    # Some of what it printed with the reference.
    output: str
    # How many tests below it passed, and are lost with it.
    passing_subtests: int = 0
