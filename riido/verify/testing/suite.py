"""Run the test binaries of a candidate, and hold the results to a lock's tests."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from riido.core.errors import Unavailable
from riido.core.system.threads import in_order
from riido.golang.build.storage.trees import Changes
from riido.golang.testing import system
from riido.golang.testing.channel import Order
from riido.golang.testing.results import RunResults
from riido.golang.testing.surroundings import BARE, Surroundings
from riido.task.lock import Tests
from riido.task.set_aside import WHOLE_PACKAGE
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import Ruling
from riido.verify.testing import without_proc
from riido.verify.testing.decision import ancestors, decide, faults_of, nearest_among, top_of
from riido.verify.testing.running import run_package, settings_of

# The name for a fault outside any test.
OUTSIDE = "TestMain"


class Demands(NamedTuple):
    required: Tests
    excluded: Tests
    surroundings: Mapping[str, Surroundings] = {}

    def surroundings_of(self, package: str) -> Surroundings:
        return self.surroundings.get(package, BARE)

    def runs(self, package: str) -> bool:
        return WHOLE_PACKAGE not in self.excluded.get(package, ())

    def within(self, top_level: Tests) -> "Demands":
        required = {}
        for package, names in top_level.items():
            chosen = set(names)
            required[package] = [name for name in self.required.get(package, ()) if top_of(name) in chosen]
        return self._replace(required=required)


def require_machine(ruling: Ruling) -> None:
    if ruling.rule.cause == "environment":
        raise Unavailable(ruling.rule.reason, "the tests were killed from outside", "Try again.")


class Suite:
    def __init__(
        self,
        build: CandidateBuild,
        demands: Demands,
        *,
        alone: Tests | None = None,
        stops_early: bool = False,
    ) -> None:
        """The top-level tests in `alone` run without any other.

        With `stops_early`, each run ends at its first failure that counts.
        """
        self.build = build
        self._stops_early = stops_early
        self._alone = alone
        self._demands = demands if alone is None else demands.within(alone)
        self._only_required = build.prepared.definition.required_tests is not None

    def surroundings_of(self, package: str) -> Surroundings:
        return self._demands.surroundings_of(package)

    def _required(self, package: str, only: Collection[str] | None) -> list[str]:
        required = self._demands.required.get(package, [])
        return required if only is None else [name for name in required if top_of(name) in only]

    def run(
        self, package: str, order: Order = Order.FORWARD, only: Collection[str] | None = None
    ) -> RunResults:
        """With `only`, the required tests that are not below these top-level ones are left out."""
        left_out = set(self._demands.excluded.get(package, ()))
        if only is not None:
            left_out |= {top_of(name) for name in self._required(package, None)} - {*only}
        surroundings = self.surroundings_of(package)
        if surroundings.start_anything:
            without_proc.require_unnamed(self.build, package)
        settings = settings_of(self.build, surroundings, left_out, order)
        if self._alone:
            settings = settings._replace(selected=self._alone[package])
        if self._stops_early:
            decisive = self._required(package, only) if self._only_required else [""]
            settings = settings._replace(decisive=decisive)
        run = run_package(self.build, package, settings)
        # A candidate may need files that the reference does without, and they lay nothing open.
        wants_files = any(map(system.is_among_files, run.subjects("changed code wants")))
        if wants_files and "system_files" not in surroundings.needs and self.failing(run, only):
            settings = settings._replace(surroundings=surroundings.adding("system_files"))
            again = run_package(self.build, package, settings)
            if not self.failing(again, only):
                return again
        return run

    @property
    def packages(self) -> list[str]:
        """Those whose tests run."""
        running = filter(self._demands.runs, self.build.binaries)
        return [package for package in running if self._alone is None or package in self._alone]

    def run_all(self, made: Collection[RunResults] = ()) -> list[RunResults]:
        """The runs that were `made` already are not made again."""
        known = {run.package: run for run in made}
        missing = [package for package in self.packages if package not in known]
        known.update(zip(missing, in_order(self.run, missing, self.build.threads), strict=True))
        return [known[package] for package in self.packages]

    def failing(self, run: RunResults, only: Collection[str] | None = None) -> set[str]:
        """The tests that count against a run. One whose name varies is known by the required one above it."""
        required = self._required(run.package, only)
        steady = set(required)
        faults = list(faults_of(run, required, self._only_required))
        names = set()
        for fault in faults:
            if fault.test:
                names.add(nearest_among(steady, [fault.test, *ancestors(fault.test)]) or top_of(fault.test))
        if faults and not names:
            return {OUTSIDE}
        return names

    def decide(self, runs: list[RunResults]) -> Ruling:
        return decide(runs, self._demands.required, only_required=self._only_required)

    def decide_alone(self, run: RunResults) -> Ruling:
        """As if its package were the only one."""
        required = {run.package: self._required(run.package, None)}
        return decide([run], required, only_required=self._only_required)


@contextmanager
def suite_of(prepared: PreparedTask, changes: Changes, demands: Demands, threads: int) -> Iterator[Suite]:
    """Build changes that need no inspection. Raises `CheckFailed` if they do not build."""
    with open_build(prepared, changes, threads) as build:
        build.compile()
        yield Suite(build, demands)
