"""Match the tests that task.toml names with those that the reference runs.

Each is `Name` or `import/path Name`. One without a package is required wherever the reference passes it.
"""

from collections.abc import Iterator, Mapping, Sequence

from riido.core.errors import Refusal
from riido.golang.testing.selection import ALL_TESTS, ANY_PACKAGE, Selection
from riido.task.definition import Definition
from riido.task.lock import Tests
from riido.task.set_aside import WHOLE_PACKAGE, SetAside
from riido.verify.candidate_build import CandidateBuild
from riido.verify.locking.examining.stable_tests import StableTests
from riido.verify.testing.decision import ancestors, nearest_among, top_of

# Where a lock lists a named test that no package declares.
_NO_PACKAGE = "(no package)"


def _split(entry: str) -> tuple[str, str]:
    """Go writes no space in a test's name."""
    package, _, name = entry.strip().rpartition(" ")
    return package.strip(), name


def _essential(definition: Definition) -> Sequence[str]:
    if definition.essential_tests is None:
        return definition.required_tests or ()
    return definition.essential_tests


def selection(definition: Definition) -> Selection:
    """The tests that run at lock."""
    if definition.run == "all" or definition.required_tests is None:
        return ALL_TESTS
    named: Tests = {}
    for package, name in map(_split, definition.required_tests):
        named.setdefault(package, []).append(name)
    return Selection.holding(named)


def _declaring(reference: CandidateBuild, wanted: str, name: str) -> list[str]:
    declared = reference.targets.declared
    packages = (package for package in declared if wanted in (ANY_PACKAGE, package))
    return [package for package in packages if top_of(name) in declared[package]]


def essential_in(reference: CandidateBuild, package: str) -> set[str]:
    """Those that must pass in this package, because no other can stand in for it."""
    named = map(_split, _essential(reference.prepared.definition))
    return {name for wanted, name in named if _declaring(reference, wanted, name) == [package]}


def _always_passed(stable: StableTests) -> set[str]:
    """A name that task.toml gives has stayed the same since then, whatever the names beside it do."""
    if not stable.runs:
        return set()
    passed = set.intersection(*({*run.passed} for run in stable.runs))
    return {name for name in passed if stable.excluded.keys().isdisjoint([name, *ancestors(name)])}


def _set_aside_as(stable: StableTests, name: str) -> str | None:
    return nearest_among(stable.excluded, [name, *ancestors(name), WHOLE_PACKAGE])


def _passes_nowhere(entry: str, examined: Mapping[str, StableTests]) -> Refusal:
    wanted, name = _split(entry)
    for package, stable in examined.items():
        if wanted in (ANY_PACKAGE, package) and (found := _set_aside_as(stable, name)):
            why = stable.excluded[found]
            if found == WHOLE_PACKAGE:
                message = f"no test of {package} can pass, so {entry} does not: {why.output}"
                return Refusal("reference_fails", message, "Correct the package's start-up.")
            code = "contract_unstable" if why.reason == "varies" else "reference_fails"
            message = f"the reference does not pass {package} {found} ({why.reason}): {why.output}"
            return Refusal(code, message, "Correct the reference or the test.")
    message = f"the required test {entry} does not exist, or does not run and pass"
    for stable in examined.values():
        if skips := stable.skipping().get(name):
            message = f"the required test {entry} skips itself: {skips.output}"
    return Refusal("required_test_missing", message, "Correct `required_tests` in task.toml.")


def required(definition: Definition, examined: Mapping[str, StableTests]) -> Tests:
    passing = {package: _always_passed(stable) for package, stable in examined.items()}
    essential = set(_essential(definition))
    found: dict[str, set[str]] = {}
    for entry in definition.required_tests or ():
        wanted, name = _split(entry)
        owners = [each for each, names in passing.items() if wanted in (ANY_PACKAGE, each) and name in names]
        if not owners and entry in essential:
            raise _passes_nowhere(entry.strip(), examined)
        for package in owners:
            found.setdefault(package, set()).add(name)
    return {package: sorted(names) for package, names in found.items()}


def unseen(
    reference: CandidateBuild, examined: Mapping[str, StableTests]
) -> Iterator[tuple[str, str, SetAside]]:
    """The named tests that neither pass nor have a reason yet, each with its package."""
    named = reference.prepared.definition.required_tests or ()
    explained = {
        each: _always_passed(stable) | {*stable.skipping()} for each, stable in examined.items() if named
    }
    for wanted, name in map(_split, named):
        packages = [each for each in _declaring(reference, wanted, name) if each in examined]
        if not any(name in explained[each] or _set_aside_as(examined[each], name) for each in packages):
            why = SetAside(
                reason="never_runs", output="with the reference, no test has this name in every run"
            )
            yield next(iter(packages), wanted or _NO_PACKAGE), name, why
