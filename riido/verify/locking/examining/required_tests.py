"""Choose the tests that a lock requires, from those that the reference passes steadily."""

import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.core.system.threads import in_order, processors
from riido.golang.build.project import Project
from riido.golang.layout import folder_of, is_test_file
from riido.golang.testing.channel import Order
from riido.golang.testing.surroundings import BARE, Surroundings
from riido.task.set_aside import WHOLE_PACKAGE
from riido.verify.candidate_build import CandidateBuild
from riido.verify.locking.examining import named_tests
from riido.verify.locking.examining.exclusions import PackageFails, explain
from riido.verify.locking.examining.stable_tests import StableTests, find_stable_tests, protected_test_fails
from riido.verify.locking.examining.survey import Findings, Survey
from riido.verify.prepared_task import PreparedTask
from riido.verify.testing.decision import ancestors, deepest
from riido.verify.testing.suite import Demands

_TRIES_WITH_EVERYTHING = 2


class PackageTests(NamedTuple):
    stable: StableTests
    surroundings: Surroundings


def _declared_by_contract(prepared: PreparedTask, folder: str) -> set[str]:
    hidden = prepared.project.hidden
    beside = (name for name in hidden if folder_of(name) == folder)
    files = prepared.describe(hidden.folder, beside).values()
    return {declared.name for file in files for declared in file.declarations if not declared.receiver}


def _counts_processors(project: Project, folder: str) -> bool:
    """Whether the folder's tests may name their subtests after the number of processors."""
    names = {*project.source, *project.hidden}
    tests = (name for name in names if folder_of(name) == folder and is_test_file(name))
    return any(re.search(rb"NumCPU|GOMAXPROCS", project.text_of(name) or b"") for name in tests)


def _varying(survey: Survey, findings: Findings, stable: StableTests) -> list[str]:
    """The tests that failed in the survey by chance, and not because of what they were given."""
    doubtful = {*deepest(findings.fullest.failed)} & {*stable.passing}
    passed: set[str] = set()
    for _ in range(_TRIES_WITH_EVERYTHING):
        if not doubtful <= passed:
            passed.update(survey.run(survey.everything, stable.excluded, Order.FORWARD).passed)
    return sorted(doubtful & passed)


def _examine(reference: CandidateBuild, package: str, runs: int, protected: Collection[str]) -> PackageTests:
    def is_protected(test: str) -> bool:
        return any(name in protected for name in (test, *ancestors(test)))

    survey = Survey(reference, package)
    findings = survey.find()
    first = findings.sample
    known = survey.known
    # Each gets its own run, which then refuses the task with the test's output.
    for name in list(filter(is_protected, known.reasons)):
        del known.reasons[name]
        first = None
    known.ever_passed.update(findings.fullest.passed)
    settle = partial(
        find_stable_tests,
        partial(survey.run, findings.needs),
        runs,
        is_protected,
        known,
        counts_processors=_counts_processors(reference.prepared.project, reference.folder_of(package)),
    )
    stable = settle(first=first)
    if varying := _varying(survey, findings, stable):
        for name in filter(is_protected, varying):
            raise protected_test_fails(findings.fullest, name, varies=True)
        known.learn(findings.fullest, varying)
        stable = settle()
    return PackageTests(stable, survey.surroundings(findings.needs, stable.runs))


def examine_tests(reference: CandidateBuild, runs: int, spares_contract: bool) -> dict[str, PackageTests]:
    """Run the reference's tests again and again, for each package that has some."""
    prepared = reference.prepared

    def in_package(package: str) -> PackageTests:
        # These may not be set aside.
        protected = named_tests.essential_in(reference, package)
        if spares_contract and prepared.definition.essential_tests is None:
            protected |= _declared_by_contract(prepared, reference.folder_of(package))
        try:
            return _examine(reference, package, runs, protected)
        except PackageFails as failure:
            if protected:
                remedy = "Correct it, or leave the package out with `packages`."
                raise Refusal("reference_fails", str(failure), remedy) from failure
            why = explain(failure.run, "", failure.run.passed)
            return PackageTests(StableTests([], {WHOLE_PACKAGE: why}, []), BARE)

    packages = list(reference.binaries)
    return dict(zip(packages, in_order(in_package, packages, processors()), strict=True))


def demands_of(reference: CandidateBuild, examined: Mapping[str, PackageTests]) -> Demands:
    excluded = {}
    surroundings = {}
    for package, found in examined.items():
        if found.stable.excluded:
            excluded[package] = list(found.stable.excluded)
        if found.surroundings != BARE:
            surroundings[package] = found.surroundings
    stable = {package: found.stable for package, found in examined.items()}
    if reference.prepared.definition.required_tests is None:
        required = {package: found.passing for package, found in stable.items() if found.passing}
    else:
        required = named_tests.required(reference.prepared.definition, stable)
    return Demands(required, excluded, surroundings)
