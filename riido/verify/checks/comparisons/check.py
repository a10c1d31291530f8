"""Run the tests again with the wrappers in place."""

from collections.abc import Iterator

from riido.golang.build.storage.trees import Changes
from riido.verify.candidate_build import CandidateBuild
from riido.verify.checks.comparisons import wrappers
from riido.verify.checks.comparisons.wrappers import Method
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed
from riido.verify.testing.luck import Judge
from riido.verify.testing.reference import Reference, reference_suite
from riido.verify.testing.suite import Demands, require_machine, suite_of
from riido.verify.verdict import Diagnostic


class ComparisonCheck:
    """Thread-safe."""

    def __init__(self, prepared: PreparedTask, demands: Demands, reference: Reference) -> None:
        self._prepared = prepared
        self._demands = demands
        self._reference = reference
        self._is_reference_sound: bool | None = None

    def _passes(self, changes: Changes, threads: int) -> bool:
        with suite_of(self._prepared, changes, self._demands, threads) as suite:
            ruling = Judge(suite, self._reference).judge_in_one_order()
        require_machine(ruling)
        return ruling.is_accepted

    def _empty_methods(self, build: CandidateBuild) -> list[Method]:
        """The changed methods, if the tests fail once those that hold for everything hold for nothing."""
        project = self._prepared.project
        probe = wrappers.probe(project.toolbox, project.go_mods, project.source, build.changes, build.files)
        if probe is None:
            return []
        try:
            if self._passes(probe.changes, build.threads):
                return []
            # Asking a method about strangers can fail a test by itself, as where the method asserts.
            return probe.methods if self._passes(probe.control, build.threads) else []
        except CheckFailed:
            return probe.methods

    def _reference_is_sound(self, threads: int) -> bool:
        if self._is_reference_sound is None:
            with reference_suite(self._prepared, self._demands, threads) as reference:
                self._is_reference_sound = not self._empty_methods(reference.build)
        return self._is_reference_sound

    def faults(self, build: CandidateBuild) -> Iterator[Diagnostic]:
        """A candidate is not held to what the reference fails."""
        methods = self._empty_methods(build)
        if methods and self._reference_is_sound(build.threads):
            for method in methods:
                message = f"the tests pass only because a comparison holds for everything: see {method.name}"
                yield Diagnostic(message=message, file=method.file, line=method.line)
