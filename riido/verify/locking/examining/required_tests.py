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
from riido.task.lock import Tests
from riido.task.set_aside import WHOLE_PACKAGE
from riido.verify.candidate_build import CandidateBuild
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


def _split(entry: str) -> tuple[str, str]:
    """A required test is `Name` or `import/path Name`. Go writes no space in a test's name."""
    package, _, name = entry.strip().rpartition(" ")
    return package.strip(), name


def _protected_tests(prepared: PreparedTask, package: str, folder: str, spares_contract: bool) -> set[str]:
    """Those that may not be set aside: what task.toml requires, and perhaps what the contract declares."""
    named = map(_split, prepared.definition.required_tests or ())
    protected = {name for wanted, name in named if wanted in ("", package)}
    if spares_contract:
        hidden = prepared.project.hidden
        beside = (name for name in hidden if folder_of(name) == folder)
        for file in prepared.describe(hidden.folder, beside).values():
            protected.update(declared.name for declared in file.declarations if not declared.receiver)
    return protected


def _named_without_package(prepared: PreparedTask) -> set[str]:
    return {name for wanted, name in map(_split, prepared.definition.required_tests or ()) if not wanted}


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
        protected = _protected_tests(prepared, package, reference.folder_of(package), spares_contract)
        try:
            return _examine(reference, package, runs, protected)
        except PackageFails as failure:
            if protected - _named_without_package(prepared):
                remedy = "Correct it, or leave the package out with `packages`."
                raise Refusal("reference_fails", str(failure), remedy) from failure
            why = explain(failure.run, "", failure.run.passed)
            return PackageTests(StableTests([], {WHOLE_PACKAGE: why}, []), BARE)

    packages = list(reference.binaries)
    return dict(zip(packages, in_order(in_package, packages, processors()), strict=True))


def _required_of(examined: Mapping[str, PackageTests], named: Collection[str] | None) -> Tests:
    passing = {package: found.stable.passing for package, found in examined.items() if found.stable.passing}
    if named is None:
        return passing
    required: dict[str, set[str]] = {}
    for wanted, name in map(_split, named):
        owners = [package for package, names in passing.items() if wanted in ("", package) and name in names]
        if not owners:
            entry = f"{wanted} {name}".strip()
            message = f"the required test {entry} does not exist, or does not run and pass"
            for package, found in examined.items():
                whole = found.stable.excluded.get(WHOLE_PACKAGE)
                if whole and not wanted:
                    message = f"no test of {package} can pass, so {entry} does not: {whole.output}"
                    raise Refusal("reference_fails", message, "Correct the package's start-up.")
            raise Refusal("required_test_missing", message, "Correct `required_tests` in task.toml.")
        for package in owners:
            required.setdefault(package, set()).add(name)
    return {package: sorted(names) for package, names in required.items()}


def demands_of(examined: Mapping[str, PackageTests], named: Collection[str] | None) -> Demands:
    excluded = {}
    surroundings = {}
    for package, found in examined.items():
        if found.stable.excluded:
            excluded[package] = list(found.stable.excluded)
        if found.surroundings != BARE:
            surroundings[package] = found.surroundings
    return Demands(_required_of(examined, named), excluded, surroundings)
