"""Choose the tests that a lock requires, from those that the reference passes steadily."""

import re
from collections.abc import Collection, Mapping
from functools import partial

from riido.core.errors import Refusal
from riido.core.system.threads import in_order, processors
from riido.golang.build.project import Project
from riido.golang.layout import folder_of, is_test_file
from riido.task.lock import Tests
from riido.verify.candidate_build import CandidateBuild
from riido.verify.locking.stable_tests import StableTests, find_stable_tests
from riido.verify.prepared_task import PreparedTask
from riido.verify.testing.decision import ancestors
from riido.verify.testing.running import run_package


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


def _counts_processors(project: Project, folder: str) -> bool:
    """Whether the folder's tests may name their subtests after the number of processors."""
    names = {*project.source, *project.hidden}
    tests = (name for name in names if folder_of(name) == folder and is_test_file(name))
    return any(re.search(rb"NumCPU|GOMAXPROCS", project.text_of(name) or b"") for name in tests)


def stable_tests_of(reference: CandidateBuild, runs: int, spares_contract: bool) -> dict[str, StableTests]:
    """Run the reference's tests again and again, for each package that has some."""

    def in_package(package: str) -> StableTests:
        folder = reference.folder_of(package)
        protected = _protected_tests(reference.prepared, package, folder, spares_contract)
        return find_stable_tests(
            partial(run_package, reference, package),
            runs,
            lambda test: not protected.isdisjoint({test, *ancestors(test)}),
            counts_processors=_counts_processors(reference.prepared.project, folder),
        )

    packages = list(reference.binaries)
    return dict(zip(packages, in_order(in_package, packages, processors()), strict=True))


def required_of(stable: Mapping[str, StableTests], named: Collection[str] | None) -> Tests:
    passing = {package: found.passing for package, found in stable.items() if found.passing}
    if named is None:
        return passing
    required: dict[str, set[str]] = {}
    for wanted, name in map(_split, named):
        owners = [package for package, names in passing.items() if wanted in ("", package) and name in names]
        if not owners:
            entry = f"{wanted} {name}".strip()
            message = f"the required test {entry} does not exist, or does not run and pass"
            raise Refusal("required_test_missing", message, "Correct `required_tests` in task.toml.")
        for package in owners:
            required.setdefault(package, set()).add(name)
    return {package: sorted(names) for package, names in required.items()}
