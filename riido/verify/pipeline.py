"""Take one candidate's changes through the checks, from syntax to the tests."""

from riido.golang.build.project import Changes
from riido.golang.testing.testrun import Results
from riido.task.loading import Task
from riido.verify.candidate_build import Trial, trial_of
from riido.verify.checks import comparisons, inspection, tampering
from riido.verify.locking import protection
from riido.verify.prepared_task import Workbench
from riido.verify.rules import Ruling, Stop, require
from riido.verify.testing.luck import Judge
from riido.verify.testing.reference import Reference, reference_suite
from riido.verify.testing.suite import Demands, Suite, suite_of
from riido.verify.verdict import Diagnostic


class Checks:
    """Thread-safe. With `plain`, the go command builds every candidate."""

    def __init__(self, task: Task, bench: Workbench, *, plain: bool) -> None:
        self._demands = Demands(task.lock.required_tests, task.lock.excluded_tests)
        if plain or task.lock.plain_because:
            bench = bench.on_plain_path()
        locked = task.lock.protection
        self._protection = (
            protection.work_out(bench, self._demands, task.lock_digest) if locked is None else locked
        )
        self.bench = bench.with_support(self._protection.support)
        self._reference = Reference(self.bench, self._demands)
        self._reference_compares_soundly: bool | None = None

    def _build(self, trial: Trial) -> None:
        try:
            trial.build()
        except Stop as stop:
            # Without a line to point at, the fault may lie in Go's library or a dependency.
            is_placed = any(each.file and not each.file.startswith("/") for each in stop.ruling.diagnostics)
            if not is_placed:
                self._reference.require_builds()
            raise

    def _require_untouched(self, trial: Trial, runs: list[Results]) -> None:
        found: list[Diagnostic] = []
        for run in runs:
            if run.acts:
                allowed = set(self._protection.acts.get(run.package, ()))
                found += tampering.findings(run, allowed, trial.embedded_by_tests(run.package))
        require("tests", "verifier_unknown", "guarded_construct", found)

    def _passes(self, changes: Changes, threads: int) -> bool:
        with suite_of(self.bench, changes, self._demands, threads) as suite:
            ruling, _ = Judge(suite, self._reference).judge()
        protection.require_machine(ruling)
        return ruling.status == "accepted"

    def _empty_comparisons(self, trial: Trial) -> list[comparisons.Method]:
        """The changed methods, if the tests fail once those that hold for everything hold for nothing."""
        project = self.bench.project
        probe = comparisons.probe(
            project.toolbox, project.go_mods, project.source, trial.changes, trial.files
        )
        if probe is None:
            return []
        try:
            if self._passes(probe.changes, trial.threads):
                return []
            # Asking a method about strangers can fail a test by itself, as where the method asserts.
            return probe.methods if self._passes(probe.control, trial.threads) else []
        except Stop:
            return probe.methods

    def _require_sound_comparisons(self, trial: Trial) -> None:
        if not (methods := self._empty_comparisons(trial)):
            return
        if self._reference_compares_soundly is None:
            with reference_suite(self.bench, self._demands, trial.threads) as reference:
                self._reference_compares_soundly = not self._empty_comparisons(reference.trial)
        if self._reference_compares_soundly:
            message = "the tests pass only because a comparison holds for everything: see {}"
            faults = (
                Diagnostic(message=message.format(each.name), file=each.file, line=each.line)
                for each in methods
            )
            raise Stop("tests", "verifier_unknown", "guarded_construct", faults)

    def apply(self, changes: Changes, threads: int) -> Ruling:
        """Raises `Unavailable` or `OSError` if the machine fails."""
        try:
            with trial_of(self.bench, changes, threads) as trial:
                inspection.inspect(trial, self._protection.allowed)
                self._build(trial)
                ruling, runs = Judge(Suite(trial, self._demands), self._reference).judge()
                if ruling.status == "accepted":
                    self._require_untouched(trial, runs)
                    self._require_sound_comparisons(trial)
                return ruling
        except Stop as stop:
            return stop.ruling
