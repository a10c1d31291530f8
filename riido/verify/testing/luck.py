"""Keep luck out of a verdict, in both directions.

A candidate that passes must also pass when its maps are walked in other orders. One that fails only
tests which the contract did not add is excused if it can pass them and the reference varies too.
"""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Literal

from riido.core.errors import Unavailable
from riido.core.system.threads import in_order
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.sandbox import remedies
from riido.verify.prepared_task import ContractNames
from riido.verify.rules import Ruling
from riido.verify.testing import without_proc
from riido.verify.testing.decision import early_ending, top_of
from riido.verify.testing.reference import Reference, repeated
from riido.verify.testing.suite import Suite
from riido.verify.verdict import Diagnostic

# In a map of about ten entries, two keep their order of insertion in up to four walks of five.
_MOST_RANDOM_RUNS = 28
_LEAST_RANDOM_RUNS = 7
_RANDOM_SECONDS = 3
_MOST_RETRIES = 7
_LEAST_RETRIES = 3
_RETRY_SECONDS = 2
_SOURCES_OF_CHANCE = {"math/rand", "math/rand/v2", "crypto/rand"}
_MOST_WHOLE_RUNS = 12
_OTHER_ORDER = "these tests passed once and failed when repeated: they depend on a map's order, or on chance"


def _random_runs(first: RunResults) -> int:
    affordable = int(_RANDOM_SECONDS / first.outcome.seconds)
    return max(_LEAST_RANDOM_RUNS, min(affordable, _MOST_RANDOM_RUNS))


def other_orders(run: RunResults) -> Iterator[tuple[Order, set[str] | None]]:
    """The further runs that a first one calls for, each with its top-level tests, or None for all."""
    called_for = [("one place", Order.BACKWARD), ("several places", Order.ALTERNATING)]
    called_for += [("by chance", Order.RANDOM)] * _random_runs(run)
    for kind, order in called_for:
        if tests := run.walks.get(kind):
            yield order, None if "" in tests else tests


def _reference_fails_too(package: str, test: str) -> Unavailable:
    message = f"the reference too fails {package} {test} here"
    if without_proc.applies():
        return Unavailable("reference_fails", f"{message}, where a sandbox has no /proc", remedies.for_proc())
    return Unavailable("reference_fails", message, "Try another machine, or lock the task again.")


class Judge:
    """The tests of one candidate."""

    def __init__(self, suite: Suite, reference: Reference) -> None:
        self._suite = suite
        self._reference = reference
        self._prepared = suite.build.prepared

    def _may_be_luck(self, run: RunResults) -> bool:
        if early_ending(run) not in (None, "crashed", "deadlock"):
            return False
        return self._contract_names(run).added.isdisjoint(map(top_of, self._suite.failing(run)))

    def _contract_names(self, run: RunResults) -> ContractNames:
        return self._prepared.contract_names(self._suite.build.folder_of(run.package))

    def _is_original(self, run: RunResults, tests: set[str]) -> bool:
        added, changed = self._contract_names(run)
        return (added | changed).isdisjoint(map(top_of, tests))

    def _never_passed(self, run: RunResults, order: Order) -> set[str]:
        stubborn = self._suite.failing(run)
        deadline = time.monotonic() + _RETRY_SECONDS
        for number, failing in enumerate(repeated(self._suite, run, stubborn, order), 1):
            stubborn = stubborn & failing
            if not stubborn or number == _MOST_RETRIES:
                break
            if number < _LEAST_RETRIES:
                continue
            # A wrong candidate is expected to fail what the contract changed.
            if time.monotonic() > deadline or not self._is_original(run, stubborn):
                break
        return stubborn

    def _blame(self, run: RunResults, order: Order) -> Literal["candidate", "luck", "shared"]:
        """A failure is `shared` if the reference has it too, every time."""
        failing = self._suite.failing(run)
        if self._may_be_luck(run):
            stubborn = self._never_passed(run, order)
            if not stubborn:
                return "luck" if self._reference.varies(run, failing, order) else "candidate"
            failing = stubborn
        # The machine may break an original test. And a lock of version 1 was made without other orders.
        is_doubtful = order != Order.FORWARD or (self._may_be_luck(run) and self._is_original(run, failing))
        if is_doubtful and self._reference.always_fails(run.package, failing, order):
            return "shared"
        return "candidate"

    def _settled(self, run: RunResults, order: Order) -> RunResults | None:
        """A run of the package that luck did not decide. None if the reference fails in the same way."""
        for _ in range(_MOST_WHOLE_RUNS):
            if not self._suite.failing(run):
                return run
            blame = self._blame(run, order)
            if blame == "candidate":
                return run
            if blame == "shared":
                return None
            run = self._suite.run(run.package, order)
        message = f"the tests of {run.package} vary too much with the reference to pass all at once"
        raise Unavailable("tests_unstable", message, "Lock the task again, with more `--runs`.")

    def _confirmed(self, first: RunResults, order: Order) -> RunResults | None:
        """A test may need those that were left out, so a failure counts only in a run of them all."""
        tries = _random_runs(first) if "by chance" in first.walks else 1
        for _ in range(tries):
            whole = self._suite.run(first.package, order)
            if self._suite.failing(whole):
                return whole
        return None

    def _in_other_orders(self, first: RunResults) -> RunResults | None:
        """A run that fails when it is repeated, if there is one."""
        suite = self._suite
        further = list(other_orders(first))
        if suite.build.new_imports & _SOURCES_OF_CHANCE:
            further += [(Order.RANDOM, None)] * _LEAST_RANDOM_RUNS
        changed = {*suite.build.changes, *self._prepared.reference.taken}
        if not further or not suite.build.links_any(first.package, changed):
            return None
        cleared = set()
        for order, only in further:
            if order in cleared:
                continue
            run = suite.run(first.package, order, only)
            if not suite.failing(run, only):
                continue
            whole = run if only is None else self._confirmed(first, order)
            settled = None if whole is None else self._settled(whole, order)
            if settled and suite.failing(settled):
                return settled
            cleared.add(order)
        return None

    def _without_bad_luck(self, runs: list[RunResults]) -> list[RunResults]:
        failed = {index: run for index, run in enumerate(runs) if self._suite.failing(run)}
        if not all(map(self._may_be_luck, failed.values())):
            return runs
        runs = [*runs]
        shared = None
        for index, run in failed.items():
            if (settled := self._settled(run, Order.FORWARD)) is None:
                shared = run
                continue
            runs[index] = settled
            if self._suite.failing(settled):
                return runs
        if shared:
            raise _reference_fails_too(shared.package, min(self._suite.failing(shared)))
        return runs

    def _excuse(self, run: RunResults, failing: set[str]) -> Unavailable | None:
        """The machine's programs and files may differ from those at lock, and it may lack /proc."""
        package = run.package
        if without_proc.applies():
            paths = run.subjects(without_proc.BY_DEPENDENCY)
            if paths and (new := paths - self._reference.wants(package, without_proc.BY_DEPENDENCY)):
                return without_proc.looked_for(package, new)
            surroundings = self._suite.surroundings_of(package)
            if use := without_proc.unseen_use(self._suite.build, package, surroundings):
                return use
        test = self._reference.fault_here(package, failing)
        return None if test is None else _reference_fails_too(package, test)

    def _require_own_failure(self, runs: list[RunResults]) -> None:
        excuse = None
        for run in runs:
            if failing := self._suite.failing(run):
                excuse = self._excuse(run, failing)
                if excuse is None:
                    return
        if excuse:
            raise excuse

    def rejects_for_certain(self, run: RunResults) -> bool:
        """Whether this run's failure counts against the candidate, whatever the other tests would do."""
        if self._suite.decide_alone(run).rule.status != "rejected":
            return False
        failing = self._suite.failing(run)
        if self._may_be_luck(run):
            failing = self._never_passed(run, Order.FORWARD)
            if not failing:
                return False
            is_original = self._is_original(run, failing)
            if is_original and self._reference.always_fails(run.package, failing, Order.FORWARD):
                return False
        return self._excuse(run, failing) is None

    def judge_in_one_order(self, made: Collection[RunResults] = ()) -> Ruling:
        """`made` are first runs that need not be made again."""
        runs = self._without_bad_luck(self._suite.run_all(made))
        ruling = self._suite.decide(runs)
        if not ruling.is_accepted:
            self._require_own_failure(runs)
        return ruling

    def judge(self, made: Collection[RunResults] = ()) -> Ruling:
        suite = self._suite
        ruling = self.judge_in_one_order(made)
        if not ruling.is_accepted:
            return ruling
        runs = list(ruling.runs)
        repeats = in_order(self._in_other_orders, runs, suite.build.threads)
        failed = {run.package: run for run in repeats if run}
        if not failed:
            return ruling
        runs = [failed.get(run.package, run) for run in runs]
        ruling = suite.decide(runs)
        return replace(ruling, diagnostics=(*ruling.diagnostics, Diagnostic(message=_OTHER_ORDER)))
