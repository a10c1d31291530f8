"""Ask how the reference does on this machine, before a candidate is blamed for what may not be its doing."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from riido.golang.testing import system
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed
from riido.verify.testing import without_proc
from riido.verify.testing.decision import top_of
from riido.verify.testing.reference_build import reference_build
from riido.verify.testing.suite import OUTSIDE, Demands, Suite

# A test that fails one run in eight passes this many in a row once in 5,000 times.
_MOST_RUNS = 64
_LEAST_RUNS = 8
_TRIES_TO_PASS = 3
# A test may vary only beside the others, so a binary this quick is run whole.
_QUICK_SECONDS = 0.25
# Tests that take their chance from the clock's second give one result throughout that second.
_READS_THE_SECOND = re.compile(rb"\bNow\(\)(?:\.UTC\(\))?\.(?:Unix|Second)\(\)")


def repeated(suite: Suite, first: RunResults, tests: Collection[str], order: Order) -> Iterator[set[str]]:
    """Run some tests again and again, and yield each time those that fail."""
    is_whole = first.outcome.seconds < _QUICK_SECONDS or OUTSIDE in tests
    only = None if is_whole else {top_of(test) for test in tests}
    is_paced = suite.build.mentions(first.package, _READS_THE_SECOND)
    while True:
        if is_paced:
            time.sleep(1 - time.time() % 1)
        yield suite.failing(suite.run(first.package, order, only), only)


@contextmanager
def reference_suite(prepared: PreparedTask, demands: Demands, threads: int) -> Iterator[Suite]:
    with reference_build(prepared, threads) as build:
        yield Suite(build, demands)


class Reference:
    """Thread-safe. A pass is remembered. A steady failure is tried again, since the machine may recover."""

    def __init__(self, prepared: PreparedTask, demands: Demands) -> None:
        self._prepared = prepared
        self._demands = demands
        self._is_built = False
        # For a package and an order of maps, the tests that failed in the last run.
        self._failing: dict[tuple[str, Order], set[str]] = {}
        self._varies: dict[tuple[str, str], bool] = {}
        self._acts: dict[str, set[tuple[str, str]]] = {}
        # Each is a package, one of its top-level tests, and the state of its programs when that passed.
        self._passed_here: set[tuple[str, str, str]] = set()

    @contextmanager
    def _suite(self) -> Iterator[Suite]:
        with reference_suite(self._prepared, self._demands, 1) as suite:
            self._is_built = True
            yield suite

    @contextmanager
    def sharing_build_failures(self) -> Iterator[None]:
        """A failed build that names no line of the module, or uses the machine's C compiler, may be shared.

        It counts only if the reference builds.
        """
        try:
            yield
        except CheckFailed as failure:
            # Without such a line, the fault may lie in Go's library or a dependency.
            is_placed = any(
                each.file and not each.file.startswith("/") for each in failure.ruling.diagnostics
            )
            if (not is_placed or self._prepared.needs.cgo) and not self._is_built:
                with self._suite():
                    pass
            raise

    def always_fails(self, package: str, tests: set[str], order: Order) -> bool:
        """Whether it fails every one of these tests, each time."""
        if not tests <= self._failing.get((package, order), tests):
            return False
        with self._suite() as suite:
            for _ in range(_TRIES_TO_PASS):
                failing: set[str] = set()
                if package in suite.build.binaries:
                    failing = suite.failing(suite.run(package, order))
                self._failing[package, order] = failing
                if not tests <= failing:
                    return False
        return True

    def fault_here(self, package: str, failing: set[str]) -> str | None:
        """If a candidate's failing tests depend on this machine, one that the reference fails here too."""
        surroundings = self._demands.surroundings_of(package)
        if not (surroundings.depend_on_machine or self._prepared.needs.cgo or without_proc.applies()):
            return None
        state = system.state_of(surroundings.programs)
        passes = {(package, top_of(test), state) for test in failing}
        if passes <= self._passed_here:
            return None
        only = None if OUTSIDE in failing else {top_of(test) for test in failing}
        with self._suite() as suite:
            if package not in suite.build.binaries:
                return None
            for _ in range(_TRIES_TO_PASS):
                faults = suite.failing(suite.run(package, only=only), only)
                if not faults:
                    self._passed_here |= passes
                    return None
                # A test may need those that were left out.
                only = None
        return min(faults)

    def wants(self, package: str, act: str = "want") -> set[str]:
        """The programs and the system's files that it asks for, whether or not it gets them."""
        if package not in self._acts:
            with self._suite() as suite:
                is_built = package in suite.build.binaries
                self._acts[package] = suite.run(package).acts if is_built else set()
        return {subject for kind, subject in self._acts[package] if kind == act}

    def _seen_to_fail(self, first: RunResults, tests: set[str], order: Order) -> set[str]:
        deadline = time.monotonic() + self._prepared.limits.wall_seconds
        failed = set()
        with self._suite() as suite:
            if first.package not in suite.build.binaries:
                return set()
            for number, failing in enumerate(repeated(suite, first, tests, order), 1):
                failed |= failing & tests
                is_late = number >= _LEAST_RUNS and time.monotonic() > deadline
                if failed == tests or number == _MOST_RUNS or is_late:
                    break
        return failed

    def varies(self, first: RunResults, tests: set[str], order: Order) -> bool:
        """Whether it fails each of these tests now and then."""
        if unknown := {test for test in tests if (first.package, test) not in self._varies}:
            failed = self._seen_to_fail(first, unknown, order)
            self._varies.update({(first.package, test): test in failed for test in unknown})
        return all(self._varies[first.package, test] for test in tests)
