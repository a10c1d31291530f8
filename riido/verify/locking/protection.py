"""Work out what protects a task's tests from a candidate: at lock, or on opening a lock of version 1."""

from collections.abc import Iterable
from contextlib import suppress

from riido.core.digests import key
from riido.core.system.threads import processors
from riido.golang.testing.results import RunResults
from riido.task.lock import Protection
from riido.verify.candidate_build import CandidateBuild
from riido.verify.checks import allowances, tampering
from riido.verify.locking import support
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed, Ruling
from riido.verify.testing.reference import reference_suite
from riido.verify.testing.suite import Demands, require_machine, suite_of


class Supports:
    """The choices of test support for a task. Only what the reference must change is left to candidates."""

    def __init__(self, prepared: PreparedTask) -> None:
        self._prepared = prepared
        self._files = support.read_imports(prepared)
        self._under_test = support.under_test(self._files, prepared.reference.taken)
        self._changed: list[str] = []
        # Once a package counts as ordinary code, a helper's file in it can come to light.
        while more := support.touched(self._sparing(self._changed), prepared.reference.taken):
            self._changed += more
        self.least = self._sparing(self._changed)

    def _sparing(self, parts: list[str]) -> PreparedTask:
        spared = {*self._under_test, *parts}
        return self._prepared.with_support(support.find(self._files, self._prepared.project.source, spared))

    def most(self, demands: Demands) -> PreparedTask:
        """Take in each part that the reference changes, if it passes without that change."""
        chosen = self.least
        needed = self._changed
        for part in self._changed:
            fewer = [each for each in needed if each != part]
            tried = self._sparing(fewer)
            if tried.reference.taken and _passes(tried, demands):
                chosen = tried
                needed = fewer
        return chosen


def _passes(prepared: PreparedTask, demands: Demands) -> bool:
    with suppress(CheckFailed), suite_of(prepared, prepared.reference.taken, demands, processors()) as suite:
        ruling = suite.decide(suite.run_all())
        require_machine(ruling)
        return ruling.is_accepted
    return False


def of_reference(build: CandidateBuild, runs: Iterable[RunResults]) -> Protection:
    acts: dict[str, set[str]] = {}
    for run in runs:
        acts.setdefault(run.package, set()).update(tampering.acts_of(run))
    return Protection(
        support=build.prepared.support,
        allowed=allowances.of_task(build),
        acts={package: sorted(seen) for package, seen in acts.items() if seen},
    )


def observe(prepared: PreparedTask, demands: Demands) -> tuple[Protection, Ruling]:
    """Build and run the reference once."""
    with reference_suite(prepared, demands, processors()) as suite:
        runs = suite.run_all()
        ruling = suite.decide(runs)
        require_machine(ruling)
        return of_reference(suite.build, runs), ruling


def work_out(prepared: PreparedTask, demands: Demands, lock_digest: str) -> Protection:
    """For a lock that lacks it. The answer is kept, unless a failure cut the reference's run short."""
    name = key("protection", lock_digest)
    if known := prepared.project.recall(name, Protection):
        return known
    found, ruling = observe(Supports(prepared).most(demands), demands)
    if ruling.terminal_passes is not None:
        prepared.project.remember(name, found)
    return found
