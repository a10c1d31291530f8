"""Try a task's reference and its untouched source, and learn what a lock has to hold of their tests."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.core.progress import stage
from riido.core.system.threads import in_background, processors
from riido.task.lock import Fixes, Protection, SetAsideTests
from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.locking import protection
from riido.verify.locking.examining import contract_tests, named_tests
from riido.verify.locking.examining.agreement import Disagreement, require_agreement
from riido.verify.locking.examining.required_tests import PackageTests, demands_of, examine_tests
from riido.verify.locking.fixes import passing_alone
from riido.verify.locking.untouched_source import require_broken_before, require_failure, try_untouched
from riido.verify.pipeline import check_changes, check_source
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed
from riido.verify.testing.suite import Demands


class TrialResult(NamedTuple):
    demands: Demands
    set_aside: SetAsideTests
    protection: Protection
    fixes: Fixes
    plain_because: str | None = None


def _build_both(reference: CandidateBuild, untouched: CandidateBuild) -> None:
    """A spare processor can build the untouched source now."""

    def check_reference() -> None:
        check_source(reference, None)
        reference.compile()

    def build_untouched() -> None:
        with suppress(CheckFailed):
            untouched.compile()

    if processors() == 1:
        check_reference()
        return
    with in_background(build_untouched):
        check_reference()


def _set_aside(reference: CandidateBuild, examined: Mapping[str, PackageTests]) -> SetAsideTests:
    found = contract_tests.never_run(reference, examined)
    for package, (stable, _) in examined.items():
        if tests := stable.excluded | stable.skipping():
            found.setdefault(package, {}).update(tests)
    stable_tests = {package: each.stable for package, each in examined.items()}
    for package, name, why in named_tests.unseen(reference, stable_tests):
        found.setdefault(package, {}).setdefault(name, why)
    return found


def _fixes_if_sound(
    reference: CandidateBuild,
    untouched: CandidateBuild,
    demands: Demands,
    set_aside: SetAsideTests,
    runs: int,
) -> Fixes:
    prepared = reference.prepared
    require_broken_before(prepared, demands, set_aside)
    try:
        if not demands.required:
            message = f"the reference of {prepared.definition.id} passes no test"
            raise Refusal("required_test_missing", message, "Add a _test.go file to contract/.")
        found = try_untouched(untouched, reference, demands, runs)
        require_failure(found, prepared.definition.id)
    except Refusal as refusal:
        cause = contract_tests.cause_of_no_failure(reference, set_aside)
        if cause and refusal.code != "contract_unstable":
            raise cause from None
        raise
    return Fixes(found.must_fix, passing_alone(reference, demands, found.must_fix))


def on_one_path(
    prepared: PreparedTask, runs: int, spares_contract: bool, *, compares_paths: bool = False
) -> TrialResult:
    check_changes(prepared.reference)
    supports = protection.Supports(prepared)
    with (
        open_build(supports.least, prepared.reference.taken, processors()) as build,
        open_build(supports.least, {}, processors()) as untouched,
    ):
        stage("building the reference")
        _build_both(build, untouched)
        stage("running the tests with the reference")
        examined = examine_tests(build, runs, spares_contract)
        demands = demands_of(build, examined)
        set_aside = _set_aside(build, examined)
        stage("running the tests on the untouched source")
        fixes = _fixes_if_sound(build, untouched, demands, set_aside, runs)
        if compares_paths:
            stage("comparing with the go command's build")
            require_agreement(build, examined)
        most = supports.most(demands)
        if most is supports.least:
            clean_runs = [run for found in examined.values() for run in found.stable.runs]
            return TrialResult(demands, set_aside, protection.of_reference(build, clean_runs), fixes)
        observed, _ = protection.observe(most, demands)
        return TrialResult(demands, set_aside, observed, fixes)


def on_both_paths(prepared: PreparedTask, runs: int, spares_contract: bool) -> TrialResult:
    """The plain path is the oracle. A task gets the fast one only if the two agree on the reference."""
    try:
        return on_one_path(prepared, runs, spares_contract, compares_paths=True)
    except Disagreement as disagreement:
        why = str(disagreement)
    except Refusal as refusal:
        if refusal.code != "reference_fails":
            raise
        why = f"on the fast path, {refusal.message}"
    except CheckFailed as failure:
        if failure.ruling.rule.check != "build":
            raise
        why = f"the fast path does not build the reference: {failure.ruling.diagnostics[0]}"
    return on_one_path(prepared.on_plain_path(), runs, spares_contract)._replace(plain_because=why)
