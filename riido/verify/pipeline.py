"""The checks, in their order. The first that finds a fault decides, and `rules` says what that means."""

from dataclasses import replace

from riido.golang.build.storage.trees import Changes
from riido.golang.testing import system
from riido.task.lock import Fixes, Protection
from riido.verify.candidate.reading import Candidate
from riido.verify.candidate.scope import SortedChanges
from riido.verify.candidate_build import CandidateBuild, open_build, within_limits
from riido.verify.checks import changes, guarding, programs, shape, source_text, tampering
from riido.verify.checks.comparisons.check import ComparisonCheck
from riido.verify.fail_fast import FailFast
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed, Ruling, require
from riido.verify.strays import Strays
from riido.verify.testing import without_proc
from riido.verify.testing.luck import Judge
from riido.verify.testing.reference import Reference
from riido.verify.testing.suite import Demands, Suite


def check_changes(found: SortedChanges) -> None:
    require("read", "patch_does_not_apply", changes.misfits(found))
    require("changed", "no_change", changes.lack_of_change(found))
    require("scope", "out_of_scope", changes.out_of_scope(found))


def check_source(build: CandidateBuild, allowed: guarding.Allowed | None) -> None:
    """With `allowed` None, the guard allows all that it finds."""
    require("syntax", "syntax_error", source_text.syntax_errors(build))
    require("shape", "unsupported_shape", shape.unsupported_text(build))
    require("shape", "unsupported_shape", shape.unsupported_bodies(build))
    require("shape", "guarded_construct", guarding.unallowed(build, allowed))
    require("format", "not_formatted", source_text.unformatted(build))


class Pipeline:
    """The checks that follow `check_changes`, for one locked task. Thread-safe."""

    def __init__(
        self, prepared: PreparedTask, demands: Demands, protection: Protection, fixes: Fixes
    ) -> None:
        self.prepared = prepared
        self._demands = demands
        self._protection = protection
        self.fixes = fixes
        self._reference = Reference(prepared, demands)
        self._comparisons = ComparisonCheck(prepared, demands, self._reference)
        self._strays = Strays(prepared)

    def read(self, candidate: Candidate) -> SortedChanges:
        # In a whole module, sorting the changes has Go's parser read the candidate's files.
        with within_limits():
            return self._strays.set_aside(self.prepared.read(candidate))

    def _run_tests(self, build: CandidateBuild, fail_fast: bool) -> Ruling:
        early = FailFast(build, self._demands, self._reference, self.fixes.tried_first)
        if fail_fast and (rejection := early.in_first_tests()):
            return rejection
        with self._reference.sharing_build_failures():
            build.compile()
        if fail_fast and (rejection := early.in_all_tests(self.fixes.must_fix)):
            return rejection
        suite = Suite(build, self._demands)
        ruling = Judge(suite, self._reference).judge(early.finished)
        if not ruling.is_accepted:
            wanted = programs.wanted_in_vain(suite, ruling.runs, self._demands, self._reference)
            require("tests", "guarded_construct", wanted)
        if ruling.rule.cause == "candidate" and not fail_fast:
            return early.after_hang(ruling)
        return ruling

    def judge(self, taken: Changes, threads: int, *, fail_fast: bool = False) -> Ruling:
        """Raises `Unavailable` or `OSError` if the machine fails."""
        for package, surroundings in self._demands.surroundings.items():
            without_proc.require_for_needs(package, surroundings.needs)
            system.require(surroundings.programs)
        try:
            with open_build(self.prepared, taken, threads) as build:
                check_source(build, self._protection.allowed)
                ruling = self._run_tests(build, fail_fast)
                if ruling.is_accepted:
                    acts = tampering.in_runs(build, ruling.runs, self._protection.acts, self._demands)
                    require("tests", "guarded_construct", acts)
                    require("tests", "guarded_construct", self._comparisons.faults(build))
                elif tampering.taints(build, ruling.runs, self._protection.acts, self._demands):
                    return replace(ruling, runs=())
                return ruling
        except CheckFailed as failure:
            return failure.ruling
