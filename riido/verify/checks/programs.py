"""Tell whether a candidate may have failed only for want of a program that the reference does without."""

from collections.abc import Iterable, Mapping

from riido.core.text import printable
from riido.golang.testing import system
from riido.golang.testing.results import RunResults
from riido.verify.testing.suite import Demands, Suite
from riido.verify.verdict import Diagnostic


def _withheld(run: RunResults, demands: Demands) -> list[str]:
    """The programs that changed code asked for in vain (see driver/outside.go.txt)."""
    surroundings = demands.surroundings_of(run.package)
    wanted = (program for act, program in run.acts if act == "want")
    return sorted(program for program in wanted if system.is_withheld(program, surroundings))


def acts_of(run: RunResults, demands: Demands) -> set[str]:
    """A program that the reference asks for in vain excuses no candidate."""
    return {f"want {program}" for program in _withheld(run, demands)}


def wanted_in_vain(
    suite: Suite, runs: Iterable[RunResults], allowed: Mapping[str, list[str]], demands: Demands
) -> list[Diagnostic]:
    """Nothing, if any package fails without such an excuse."""
    found = []
    for run in filter(suite.failing, runs):
        of_reference = allowed.get(run.package, ())
        programs = [program for program in _withheld(run, demands) if f"want {program}" not in of_reference]
        if not programs:
            return []
        message = (
            f"the code under test needs {printable(programs[0])}, a program that this task does not give"
        )
        found.append(Diagnostic(message=message, package=run.package))
    return found
