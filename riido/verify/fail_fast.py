"""Reach a rejection sooner: try first the tests that the change must fix, and stop at the first failure.

Only a failure that a full run would hold against the candidate too ends a verdict here. Anything else is
left to the full run.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from riido.core.system.threads import in_order
from riido.golang.testing.results import RunResults
from riido.golang.testing.selection import Selection
from riido.task.lock import Tests
from riido.verify.candidate_build import CandidateBuild
from riido.verify.checks import carried_state, programs
from riido.verify.rules import Ruling
from riido.verify.testing.decision import top_of
from riido.verify.testing.luck import Judge
from riido.verify.testing.reference import Reference
from riido.verify.testing.suite import Demands, Suite


class FailFast:
    """One candidate's early runs. `tried_first` are top-level tests that the reference passes alone."""

    def __init__(
        self, build: CandidateBuild, demands: Demands, reference: Reference, tried_first: Tests
    ) -> None:
        self._build = build
        self._demands = demands
        self._reference = reference
        self._tried_first = tried_first
        # A failure for want of a program is no rejection, and a later test may be the one to show that.
        imports = (each.path for file in build.files.values() for each in file.imports)
        self._may_want_programs = "os/exec" in imports
        # The whole runs that were made on the way, which a full run need not make again.
        self.finished: list[RunResults] = []

    def _rejection(self, suite: Suite, packages: Iterable[str], runs: list[RunResults]) -> Ruling | None:
        """Each run is added to `runs`."""
        judge = Judge(suite, self._reference)
        decisive: list[RunResults] = []

        def try_package(package: str) -> None:
            run = suite.run(package)
            runs.append(run)
            is_excused = programs.wanted_in_vain(suite, [run], self._demands, self._reference)
            if not is_excused and judge.rejects_for_certain(run):
                decisive.append(run)

        waiting = (package for package in packages if not decisive)
        list(in_order(try_package, waiting, suite.build.threads))
        if not decisive:
            return None
        return replace(suite.decide_alone(decisive[0]), terminal_passes=None, runs=tuple(runs))

    def in_first_tests(self) -> Ruling | None:
        """Only these tests are built. Raises `CheckFailed` if they do not build."""
        build = self._build
        are_all = self._demands.within(self._tried_first).required == self._demands.required
        if not self._tried_first or are_all or self._may_want_programs or carried_state.is_possible(build):
            return None
        with self._reference.sharing_build_failures():
            build.compile(Selection.holding(self._tried_first))
        suite = Suite(build, self._demands, alone=self._tried_first, stops_early=True)
        return self._rejection(suite, suite.packages, [])

    def in_all_tests(self, must_fix: Collection[str]) -> Ruling | None:
        """The build must be compiled. The packages in `must_fix` go first."""
        if self._may_want_programs:
            return None
        suite = Suite(self._build, self._demands, stops_early=True)
        runs: list[RunResults] = []
        ruling = self._rejection(suite, sorted(suite.packages, key=lambda each: each not in must_fix), runs)
        self.finished = [run for run in runs if not run.stopped]
        return ruling

    def _may_hide_failure(self, run: RunResults) -> bool:
        """Where the first tests are the ones that hang, they would only hang again."""
        first = {*self._tried_first.get(run.package, ())}
        return not first.issubset(run.passed) and not first.issuperset(map(top_of, run.unfinished()))

    def after_hang(self, full: Ruling) -> Ruling:
        """A full run that hung before the first tests asks them too, so that both ways give one status."""
        if any(map(self._may_hide_failure, full.runs)) and (rejection := self.in_first_tests()):
            return replace(rejection, runs=(*full.runs, *rejection.runs))
        return full
