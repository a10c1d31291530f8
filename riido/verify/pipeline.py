"""The checks, in their order. The first that finds a fault decides, and `rules` says what that means."""

from riido.golang.build.project import Changes
from riido.task.lock import Protection
from riido.verify.candidate.scope import Sorted
from riido.verify.candidate_build import Trial, trial_of
from riido.verify.checks import changes, guarding, shape, source_text, tampering
from riido.verify.checks.comparisons.check import ComparisonCheck
from riido.verify.prepared_task import Workbench
from riido.verify.rules import CheckFailed, Ruling, require
from riido.verify.testing.luck import Judge
from riido.verify.testing.reference import Reference
from riido.verify.testing.suite import Demands, Suite


def check_changes(found: Sorted) -> None:
    require("read", "patch_does_not_apply", changes.misfits(found))
    require("changed", "no_change", changes.lack_of_change(found))
    require("scope", "out_of_scope", changes.out_of_scope(found))


def check_source(trial: Trial, allowed: guarding.Allowed | None) -> None:
    """With `allowed` None, the guard allows all that it finds."""
    require("syntax", "syntax_error", source_text.syntax_errors(trial))
    require("shape", "unsupported_shape", shape.unsupported_text(trial))
    require("shape", "unsupported_shape", shape.unsupported_bodies(trial))
    require("shape", "guarded_construct", guarding.unallowed(trial, allowed))
    require("format", "not_formatted", source_text.unformatted(trial))


class Pipeline:
    """The checks that follow `check_changes`, for one locked task. Thread-safe."""

    def __init__(self, bench: Workbench, demands: Demands, protection: Protection) -> None:
        self.bench, self._demands, self._protection = bench, demands, protection
        self._reference = Reference(bench, demands)
        self._comparisons = ComparisonCheck(bench, demands, self._reference)

    def judge(self, taken: Changes, threads: int) -> Ruling:
        """Raises `Unavailable` or `OSError` if the machine fails."""
        try:
            with trial_of(self.bench, taken, threads) as trial:
                check_source(trial, self._protection.allowed)
                with self._reference.sharing_build_failures():
                    trial.build()
                ruling, runs = Judge(Suite(trial, self._demands), self._reference).judge()
                if ruling.is_accepted:
                    acts = tampering.in_runs(trial, runs, self._protection.acts)
                    require("tests", "guarded_construct", acts)
                    require("tests", "guarded_construct", self._comparisons.faults(trial))
                return ruling
        except CheckFailed as failure:
            return failure.ruling
