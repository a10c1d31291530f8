"""Show that the source fails its contract until it is changed, and learn which tests it fails."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.core.system.threads import in_order, processors
from riido.golang.layout import folder_of
from riido.golang.testing.results import RunResults
from riido.task.lock import SetAsideTests, Tests
from riido.task.set_aside import WHOLE_PACKAGE
from riido.verify.candidate_build import CandidateBuild
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed
from riido.verify.testing.decision import early_ending, top_of
from riido.verify.testing.luck import other_orders
from riido.verify.testing.suite import Demands, Suite, require_machine, suite_of
from riido.verify.verdict import Diagnostic

# A crash hides the tests after it, and shows one bad test at a time.
_MOST_CRASHES = 8


class Untouched(NamedTuple):
    """How the untouched source does."""

    must_fix: Tests
    # The number of the first attempt in which it passed every required test, if there was one.
    passes_in: int | None


def require_broken_before(prepared: PreparedTask, demands: Demands, set_aside: SetAsideTests) -> None:
    """A package is set aside whole only if it is not the reference that breaks it."""
    whole = {package: tests[WHOLE_PACKAGE] for package, tests in set_aside.items() if WHOLE_PACKAGE in tests}
    if not whole:
        return
    with suppress(CheckFailed), suite_of(prepared, {}, demands, processors()) as suite:
        for package in sorted(whole.keys() & suite.build.binaries.keys()):
            run = suite.run(package)
            if run.finished and (run.outcome.succeeded or run.failed):
                message = f"the tests of {package} fail outside any test, and only with the reference: "
                raise Refusal("reference_fails", message + whole[package].output, "Correct the reference.")


def _runs_in_every_order(suite: Suite, packages: Sequence[str]) -> list[RunResults]:
    """The fault to be mended may be one of order, which shows only when a map is walked another way."""
    runs = list(in_order(suite.run, packages, suite.build.threads))
    for run in runs:
        require_machine(suite.decide_alone(run))
    if not any(map(suite.failing, runs)):
        for first in runs:
            for order, _ in other_orders(first):
                run = suite.run(first.package, order)
                if suite.failing(run):
                    return [run]
    return runs


def _not_passed(suite: Suite, run: RunResults, required: Sequence[str]) -> Iterator[str]:
    """After a crash, the tests that had no turn run without those that had one."""
    waiting = set(required)
    for _ in range(_MOST_CRASHES):
        waiting -= {*run.passed}
        begun = {*run.begun}
        later = {top_of(name) for name in waiting} - begun
        if not (early_ending(run) and begun and later):
            break
        yield from (name for name in waiting if top_of(name) in begun)
        waiting = {name for name in waiting if top_of(name) in later}
        run = suite.run(run.package, only=later)
    yield from waiting - {*run.passed}


def _when_not_built(
    reference: CandidateBuild, package: str, required: Sequence[str], faults: Sequence[Diagnostic]
) -> Sequence[str]:
    """If it is the contract that does not compile, the tests that it leaves as they were are to be kept."""
    prepared = reference.prepared
    if package not in reference.binaries or any(
        fault.file not in prepared.project.hidden for fault in faults
    ):
        return required
    folder = reference.folder_of(package)
    added, changed = prepared.contract_names(folder)
    own = [name for name in required if top_of(name) in added | changed]
    is_at_fault = any(folder_of(fault.file or "") == folder for fault in faults)
    return required if is_at_fault and not own else own


def _faults_of_build(untouched: CandidateBuild) -> Sequence[Diagnostic]:
    try:
        untouched.compile()
    except CheckFailed as failure:
        return failure.ruling.diagnostics
    return ()


def _attempt_that_passes(suite: Suite, runs: Sequence[RunResults], attempts: int) -> int | None:
    """`runs` are the first attempt. Only the packages that failed are tried again."""
    for attempt in range(attempts):
        if attempt:
            runs = _runs_in_every_order(suite, [run.package for run in runs])
        runs = list(filter(suite.failing, runs))
        if not runs:
            return attempt
        # Waiting for a limit again would show nothing new.
        if any(suite.decide_alone(run).rule.reason.endswith("_limit") for run in runs):
            break
    return None


def try_untouched(
    untouched: CandidateBuild, reference: CandidateBuild, demands: Demands, attempts: int
) -> Untouched:
    faults = _faults_of_build(untouched)
    suite = Suite(untouched, demands)
    runs = _runs_in_every_order(suite, [name for name in suite.packages if name in untouched.programs])
    failing = {run.package: run for run in runs if suite.failing(run)}
    must_fix = {}
    for package, required in demands.required.items():
        names: Iterable[str] = ()
        if package in failing:
            names = _not_passed(suite, failing[package], required)
        elif package not in untouched.programs:
            names = _when_not_built(reference, package, required, faults) if faults else required
        if found := sorted(names):
            must_fix[package] = found
    is_built = not faults and demands.required.keys() <= untouched.programs.keys()
    return Untouched(must_fix, _attempt_that_passes(suite, runs, attempts) if is_built else None)


def require_failure(untouched: Untouched, task_id: str) -> None:
    if untouched.passes_in is not None:
        code = "contract_unstable" if untouched.passes_in else "source_passes"
        when = "sometimes" if untouched.passes_in else "already"
        message = f"the untouched source of {task_id} {when} passes every required test"
        raise Refusal(code, message, "Add a test to contract/ that always needs the change.")
