"""Find the faults in what a candidate's test binaries recorded. There is no I/O here.

Only the driver's events count as results. What a test printed may choose between two rejections, and
nothing more.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from riido.core.text import excerpt, printable
from riido.golang.testing.results import RunResults
from riido.sandbox.job import KILLED
from riido.task.lock import Tests
from riido.verify.rules import MOST_DIAGNOSTICS, Rule, Ruling, rank, rule_for
from riido.verify.verdict import Diagnostic, Output, Reason

_ENDINGS = {
    "crashed": "the test binary ended before its tests did",
    "deadlock": "all goroutines are asleep",
    "cpu_limit": "the tests used up their processor time",
    "memory_limit": "the tests passed their memory limit",
    "scratch_limit": "the tests passed their limit on scratch space",
    "wall_limit": "the tests passed the wall-clock limit, with processor time left",
    "test_killed": "the test binary was killed",
    "tool_killed": "the sandbox was killed from outside",
}


class Fault(NamedTuple):
    reason: Reason
    package: str
    test: str | None
    message: str
    output: str = ""

    @property
    def rule(self) -> Rule:
        return rule_for("module" if self.reason == "module_changed" else "tests", self.reason)


def parent_of(test: str) -> str:
    return test.rpartition("/")[0]


def top_of(test: str) -> str:
    return test.partition("/")[0]


def ancestors(test: str) -> Iterator[str]:
    while test := parent_of(test):
        yield test


def nearest_among(known: Container[str], tests: Iterable[str]) -> str | None:
    return next((test for test in tests if test in known), None)


def deepest(tests: Iterable[str]) -> list[str]:
    """Leave out each test that is there only because of a subtest."""
    names = set(tests)
    return sorted(names - {above for name in names for above in ancestors(name)})


def early_ending(results: RunResults) -> Reason | None:
    """Why the binary did not run to its end, if it did not."""
    outcome = results.outcome
    if results.stopped:
        return None
    if outcome.ending != "exited":
        return "tool_killed" if outcome.ending == "killed" else outcome.ending
    if outcome.exit_code in KILLED:
        return "test_killed"
    # A TestMain may decide to run nothing.
    if results.finished or (outcome.succeeded and not results.begun):
        return None
    return "deadlock" if b"fatal error: all goroutines are asleep" in outcome.stderr else "crashed"


def printed(results: RunResults) -> str:
    return excerpt(results.outcome.stdout[-1000:] + results.outcome.stderr)


def faults_of(results: RunResults, required: Sequence[str], only_required: bool) -> Iterator[Fault]:
    package = results.package
    needed = set(required)
    ending = early_ending(results)
    # A test that has reported an error has failed, even if it then sleeps until it is stopped.
    if ending and rule_for("tests", ending).status == "verifier_unknown":
        results = results._replace(failed=results.erred | results.failed)
    failures = deepest(results.failed)
    if only_required:
        failures = [name for name in failures if needed & {name, *ancestors(name)}]
    for name in failures:
        yield Fault(
            "tests_failed", package, name, "failed", excerpt(results.failed[name]) or printed(results)
        )
    if results.stopped:
        return
    if ending:
        # Which of several parallel tests were still running is chance.
        running = deepest(results.unfinished())
        test = running[0] if len(running) == 1 else None
        yield Fault(ending, package, test, _ENDINGS[ending], printed(results))
        return
    explained = {*results.passed, *failures}
    for name in failures:
        explained.update(ancestors(name))
    for name in sorted(needed - explained):
        if name in results.failed:
            yield Fault("tests_failed", package, name, "failed", excerpt(results.failed[name]))
        elif name in results.skipped:
            yield Fault("required_test_skipped", package, name, "was skipped")
        elif results.failed.keys().isdisjoint(ancestors(name)):
            yield Fault("required_test_missing", package, name, "did not run")
    # Where other tests may fail, the driver keeps their failures out of the exit code.
    if not results.outcome.succeeded and not failures:
        message = f"the test binary exited with {results.outcome.exit_code}"
        yield Fault("test_binary_failed", package, None, message, printed(results))
    if results.changed_go_mod:
        yield Fault("module_changed", package, None, "go.mod changed while the tests ran")


def decide(runs: Sequence[RunResults], required: Tests, *, only_required: bool) -> Ruling:
    """With `only_required`, a failure counts only within a required test."""
    faults: list[Fault] = []
    for run in runs:
        faults += faults_of(run, required.get(run.package, ()), only_required)
    for package in sorted(required.keys() - {run.package for run in runs}):
        faults.append(Fault("required_test_missing", package, None, "the package has no tests"))
    passes = None if any(map(early_ending, runs)) else sum(len(run.passed) for run in runs)
    if not faults:
        return Ruling(rule_for("module", "tests_passed"), terminal_passes=passes, runs=tuple(runs))
    faults.sort(key=lambda fault: (rank(fault.rule), fault.package))
    diagnostics = []
    output = []
    for fault in faults[:MOST_DIAGNOSTICS]:
        test = fault.test and printable(fault.test)
        diagnostics.append(Diagnostic(message=fault.message, package=fault.package, test=test))
        if fault.output:
            output.append(Output(package=fault.package, test=test, text=fault.output))
    return Ruling(faults[0].rule, tuple(diagnostics), passes, tuple(output), tuple(runs))
