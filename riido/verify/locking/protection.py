"""Work out what protects a task's tests from a candidate: at lock, or on opening a lock of version 1."""

from collections.abc import Iterable
from contextlib import suppress

from riido.core.digests import key
from riido.core.threads import processors
from riido.golang.testing.testrun import Results
from riido.task.lock import Protection
from riido.verify.candidate_build import Trial
from riido.verify.checks import allowances, tampering
from riido.verify.locking import support
from riido.verify.prepared_task import Workbench
from riido.verify.rules import CheckFailed, Ruling
from riido.verify.testing.reference import reference_suite
from riido.verify.testing.suite import Demands, require_machine, suite_of


class Supports:
    """The choices of test support for a task. Only what the reference must change is left to candidates."""

    def __init__(self, bench: Workbench) -> None:
        self._bench, self._files = bench, support.read_imports(bench)
        self._under_test = support.under_test(self._files, bench.reference.taken)
        self._changed: list[str] = []
        # Once a package counts as ordinary code, a helper's file in it can come to light.
        while more := support.touched(self._sparing(self._changed), bench.reference.taken):
            self._changed += more
        self.least = self._sparing(self._changed)

    def _sparing(self, parts: list[str]) -> Workbench:
        spared = {*self._under_test, *parts}
        return self._bench.with_support(support.find(self._files, self._bench.project.source, spared))

    def most(self, demands: Demands) -> Workbench:
        """Take in each part that the reference changes, if it passes without that change."""
        chosen, needed = self.least, self._changed
        for part in self._changed:
            fewer = [each for each in needed if each != part]
            tried = self._sparing(fewer)
            if tried.reference.taken and _passes(tried, demands):
                chosen, needed = tried, fewer
        return chosen


def _passes(bench: Workbench, demands: Demands) -> bool:
    with suppress(CheckFailed), suite_of(bench, bench.reference.taken, demands, processors()) as suite:
        ruling = suite.decide(suite.run_all())
        require_machine(ruling)
        return ruling.is_accepted
    return False


def of_reference(trial: Trial, runs: Iterable[Results]) -> Protection:
    acts: dict[str, set[str]] = {}
    for run in runs:
        acts.setdefault(run.package, set()).update(tampering.acts_of(run))
    return Protection(
        support=trial.bench.support,
        allowed=allowances.of_task(trial),
        acts={package: sorted(seen) for package, seen in acts.items() if seen},
    )


def observe(bench: Workbench, demands: Demands) -> tuple[Protection, Ruling]:
    """Build and run the reference once."""
    with reference_suite(bench, demands, processors()) as suite:
        runs = suite.run_all()
        require_machine(ruling := suite.decide(runs))
        return of_reference(suite.trial, runs), ruling


def work_out(bench: Workbench, demands: Demands, lock_digest: str) -> Protection:
    """For a lock that lacks it. The answer is kept, unless a failure cut the reference's run short."""
    name = key("protection", lock_digest)
    if known := bench.project.recall(name, Protection):
        return known
    found, ruling = observe(Supports(bench).most(demands), demands)
    if ruling.terminal_passes is not None:
        bench.project.remember(name, found)
    return found
