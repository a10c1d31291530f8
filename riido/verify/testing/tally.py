"""Give each required test's result, for a verdict. There is no I/O here."""

from collections.abc import Iterable, Mapping

from riido.golang.testing.results import RunResults
from riido.task.lock import Tests
from riido.verify.testing.decision import ancestors
from riido.verify.verdict import RequiredResults, Result, ResultGroup


def _results_of(run: RunResults) -> dict[str, Result]:
    results: dict[str, Result] = dict.fromkeys(run.begun, "unfinished")
    results.update(dict.fromkeys(run.passed, "passed"))
    results.update(dict.fromkeys(run.skipped, "skipped"))
    # A binary may end before a failure has reached the tests above it.
    for name in (*run.erred, *run.failed):
        results.update(dict.fromkeys([name, *ancestors(name)], "failed"))
    return results


def _group(tests: Tests, seen: Mapping[str, Mapping[str, Result]]) -> ResultGroup:
    results: dict[str, dict[str, Result]] = {}
    for package, names in tests.items():
        if names:
            known = seen.get(package, {})
            results[package] = {name: known.get(name, "not_run") for name in names}
    every = [result for by_name in results.values() for result in by_name.values()]
    return ResultGroup(passed=every.count("passed"), total=len(every), results=results)


def tally(required: Tests, must_fix: Tests, runs: Iterable[RunResults]) -> RequiredResults:
    """Of a package's several runs, the last that has a test counts for it."""
    seen: dict[str, dict[str, Result]] = {}
    for run in runs:
        seen.setdefault(run.package, {}).update(_results_of(run))
    fixing: Tests = {}
    keeping: Tests = {}
    for package, names in required.items():
        failing_before = set(must_fix.get(package, ()))
        fixing[package] = [name for name in names if name in failing_before]
        keeping[package] = [name for name in names if name not in failing_before]
    return RequiredResults(must_fix=_group(fixing, seen), must_keep=_group(keeping, seen))
