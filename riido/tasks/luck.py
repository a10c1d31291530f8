"""Keep luck out of a verdict, in both directions.

A candidate that passes must also pass when its maps are walked in other orders. One that fails only
tests which the contract did not write is excused if it can pass them and the reference varies too.
"""

import time
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from riido.core.errors import Unavailable
from riido.core.threads import in_order
from riido.golang.testrun import Order, Results
from riido.tasks.decision import early_ending, top_of
from riido.tasks.reference import Reference, repeated
from riido.tasks.ruling import Ruling
from riido.tasks.suite import Suite
from riido.tasks.verdict import Diagnostic

# With the two other runs, an order that holds half the time holds in all of them once in 256 times.
_RANDOM_RUNS = 6
_MOST_RETRIES, _LEAST_RETRIES, _RETRY_SECONDS = 7, 3, 2
_MOST_WHOLE_RUNS = 12
_OTHER_ORDER = "these tests pass or fail by the order in which a map is walked, which Go leaves to chance"


def other_orders(run: Results) -> Iterator[tuple[Order, set[str] | None]]:
    """The further runs that a first one calls for, each with its top-level tests, or None for all."""
    for kind, order in ("one place", Order.BACKWARD), ("several places", Order.ALTERNATING):
        if tests := run.walks.get(kind):
            yield order, None if "" in tests else tests
    if "by chance" in run.walks:
        for _ in range(_RANDOM_RUNS):
            yield Order.RANDOM, None


class Judge:
    """The tests of one candidate."""

    def __init__(self, suite: Suite, reference: Reference) -> None:
        self._suite, self._reference = suite, reference
        self._bench = suite.trial.bench

    def _may_be_luck(self, run: Results) -> bool:
        if early_ending(run) not in (None, "crashed", "deadlock"):
            return False
        written = self._bench.written_by_contract(self._suite.trial.folder_of(run.package))
        return written.isdisjoint(map(top_of, self._suite.failing(run)))

    def _never_passed(self, run: Results, order: Order) -> set[str]:
        stubborn, deadline = self._suite.failing(run), time.monotonic() + _RETRY_SECONDS
        for number, failing in enumerate(repeated(self._suite, run, stubborn, order), 1):
            stubborn = stubborn & failing
            is_late = number >= _LEAST_RETRIES and time.monotonic() > deadline
            if not stubborn or number == _MOST_RETRIES or is_late:
                break
        return stubborn

    def _blame(self, run: Results, order: Order) -> Literal["candidate", "luck", "shared"]:
        """A failure is `shared` if the reference has it too, every time."""
        failing = self._suite.failing(run)
        if self._may_be_luck(run):
            stubborn = self._never_passed(run, order)
            if not stubborn:
                return "luck" if self._reference.varies(run, failing, order) else "candidate"
            return "shared" if self._reference.always_fails(run.package, stubborn, order) else "candidate"
        # A lock of version 1 was made without trying other orders.
        if order != Order.FORWARD and self._reference.always_fails(run.package, failing, order):
            return "shared"
        return "candidate"

    def _settled(self, run: Results, order: Order) -> Results | None:
        """A run of the package that luck did not decide. None if the reference fails in the same way."""
        for _ in range(_MOST_WHOLE_RUNS):
            blame = self._blame(run, order) if self._suite.failing(run) else None
            if blame != "luck":
                return None if blame == "shared" else run
            run = self._suite.run(run.package, order)
        message = f"the tests of {run.package} vary too much with the reference to pass all at once"
        raise Unavailable("tests_unstable", message, "Lock the task again, with more `--runs`.")

    def _in_other_orders(self, first: Results) -> Results | None:
        """A run that fails in another order of maps, if there is one."""
        suite = self._suite
        if not suite.trial.links_any(first.package, {*suite.trial.changes, *self._bench.reference.taken}):
            return None
        for order, only in other_orders(first):
            run = suite.run(first.package, order, only)
            if not suite.failing(run, only):
                continue
            # A test may need those that were left out.
            settled = self._settled(run if only is None else suite.run(first.package, order), order)
            if settled and suite.failing(settled):
                return settled
        return None

    def _without_bad_luck(self, runs: list[Results]) -> list[Results]:
        failed = {index: run for index, run in enumerate(runs) if self._suite.failing(run)}
        if not all(map(self._may_be_luck, failed.values())):
            return runs
        runs, shared = [*runs], None
        for index, run in failed.items():
            if (settled := self._settled(run, Order.FORWARD)) is None:
                shared = run
            elif self._suite.failing(settled):
                return [settled if place == index else each for place, each in enumerate(runs)]
            else:
                runs[index] = settled
        if shared:
            message = f"the reference too fails {shared.package} {min(self._suite.failing(shared))} here"
            raise Unavailable("reference_fails", message, "Try another machine, or lock the task again.")
        return runs

    def judge(self) -> tuple[Ruling, list[Results]]:
        """The ruling, and the runs that it rests on."""
        suite = self._suite
        runs = self._without_bad_luck(suite.run_all())
        ruling = suite.decide(runs)
        if ruling.status != "accepted":
            return ruling, runs
        walking = [run for run in runs if run.walks]
        failed = {
            run.package: run for run in in_order(self._in_other_orders, walking, suite.trial.threads) if run
        }
        if not failed:
            return ruling, runs
        runs = [failed.get(run.package, run) for run in runs]
        ruling = suite.decide(runs)
        return replace(ruling, diagnostics=(*ruling.diagnostics, Diagnostic(_OTHER_ORDER))), runs
