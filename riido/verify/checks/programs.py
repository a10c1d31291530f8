"""Tell whether a candidate may have failed only for want of a program that the reference does without."""

from collections.abc import Iterable

from riido.core.text import printable
from riido.golang.testing import system
from riido.golang.testing.results import RunResults
from riido.verify.testing.reference import Reference
from riido.verify.testing.suite import Demands, Suite
from riido.verify.verdict import Diagnostic


def wanted_in_vain(
    suite: Suite, runs: Iterable[RunResults], demands: Demands, reference: Reference
) -> list[Diagnostic]:
    """Nothing, if any package fails without such an excuse."""
    found = []
    for run in filter(suite.failing, runs):
        surroundings = demands.surroundings_of(run.package)
        programs = {
            name for name in run.subjects("changed code wants") if system.is_withheld(name, surroundings)
        }
        if programs:
            programs -= reference.wants(run.package)
        if not programs:
            return []
        message = (
            f"the code under test needs {printable(min(programs))}, a program that the task does not give"
        )
        found.append(Diagnostic(message=message, package=run.package))
    return found
