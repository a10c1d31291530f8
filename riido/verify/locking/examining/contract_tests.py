"""Tell what became of the tests that a contract adds or changes, where they are not required."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.golang.layout import folder_of, is_test_file
from riido.task.lock import SetAsideTests
from riido.task.set_aside import WHOLE_PACKAGE, SetAside
from riido.verify.candidate_build import CandidateBuild
from riido.verify.locking.examining.required_tests import PackageTests
from riido.verify.testing.decision import top_of

# As `go help testfunc` has it.
_TEST_NAME = re.compile(r"(?!TestMain$)(Test|Fuzz)(?![a-z])")


class ContractTest(NamedTuple):
    file: str
    # The folder, if it has no test binary.
    package: str
    name: str


def _contract_tests(reference: CandidateBuild) -> Iterator[ContractTest]:
    prepared = reference.prepared
    hidden = prepared.project.hidden
    packages = {reference.folder_of(package): package for package in reference.binaries}
    wanted = prepared.selection.among
    for file, facts in prepared.describe(hidden.folder, filter(is_test_file, hidden)).items():
        folder = folder_of(file)
        added, changed = prepared.contract_names(folder)
        package = packages.get(folder, f"./{folder}".rstrip("/"))
        for declared in facts.declarations:
            is_function = declared.kind == "func" and not declared.receiver
            is_wanted = wanted(package, [declared.name]) != frozenset()
            if is_function and is_wanted and declared.name in added | changed:
                yield ContractTest(file, package, declared.name)


def never_run(reference: CandidateBuild, examined: Mapping[str, PackageTests]) -> SetAsideTests:
    built = {name for unit in reference.plan.units.values() for name in unit.inputs}
    found: SetAsideTests = {}
    for file, package, name in _contract_tests(reference):
        stable = examined[package].stable if package in examined else None
        if stable and (stable.excluded.keys() & {name, WHOLE_PACKAGE} or name in stable.runs[0].begun):
            continue
        # An example without an expected output is built and never run.
        if _TEST_NAME.match(name) or (name.startswith("Example") and file not in built):
            why = f"{file} is left out by its build constraint, its name or `packages`"
            if file in built:
                why = "TestMain does not run it"
            found.setdefault(package, {})[name] = SetAside(reason="never_runs", output=why)
    return found


def _refusal(package: str, name: str, why: SetAside) -> Refusal:
    subject = f"the tests of {package}" if name == WHOLE_PACKAGE else f"{package} {name}"
    if why.reason == "varies":
        message = f"{subject} varies from run to run with the reference: {why.output}"
        return Refusal("contract_unstable", message, "Make the test deterministic.")
    if why.reason == "never_runs":
        message = f"{subject} never runs: {why.output}"
        return Refusal("contract_not_run", message, "Give its tag in `tags`, or its folder in `packages`.")
    if why.reason == "skips_itself":
        message = f"{subject} skips itself: {why.output}"
        return Refusal("contract_not_run", message, "Give the test what it asks for, or write another.")
    message = f"the reference fails {subject} ({why.reason}): {why.output}"
    return Refusal("reference_fails", message, "Correct the reference or the test.")


def cause_of_no_failure(reference: CandidateBuild, set_aside: SetAsideTests) -> Refusal | None:
    """If the untouched source fails nothing, the test that would have shown its fault may be set aside."""
    own = {(test.package, test.name) for test in _contract_tests(reference)}
    with_contract = {package for package, _ in own}
    refusals = []
    for package, tests in set_aside.items():
        for name, why in tests.items():
            if (package, top_of(name)) in own or (name == WHOLE_PACKAGE and package in with_contract):
                refusals.append(_refusal(package, name, why))
    # A failure says more than a test for another platform does.
    return min(refusals, key=lambda refusal: refusal.code == "contract_not_run", default=None)
