"""Hold a lock to the tests that a dataset's row says its fix must make pass.

Each is an entry as in `required_tests`: `Name`, or `import/path Name`.
"""

from collections.abc import Iterable

from riido.authoring import set_aside
from riido.core.errors import Refusal
from riido.task.lock import Lock, Tests


def _function(entry: str) -> str:
    return entry.rpartition(" ")[2].partition("/")[0]


def functions(entries: Iterable[str]) -> set[str]:
    return set(map(_function, entries))


def _require_one(lock: Lock, entry: str) -> None:
    package, _, name = entry.rpartition(" ")
    # A subtest whose name varies is required through its parent.
    function = _function(entry)

    def packages_with_it(tests: Tests) -> set[str]:
        found = {place for place, names in tests.items() if name in names or function in names}
        return found & {package} if package else found

    all_left_out = [test for test in set_aside.tests_of(lock) if package in ("", test.package)]
    left_out = [test for test in all_left_out if test.name in (name, function)]
    broken = [test for test in left_out if test.reason not in ("skips_itself", "never_runs")]
    # Beside a namesake that fails, the row's own test is known by this: the fix makes it pass.
    mended = packages_with_it(lock.must_fix or lock.required_tests) - {test.package for test in broken}
    if broken and not mended:
        test = broken[0]
        message = f"with the reference, {test.full_name} is set aside ({test.reason}): {test.output}"
        raise Refusal("reference_fails", message)
    if packages_with_it(lock.required_tests):
        return
    if left_out:
        test = left_out[0]
        raise Refusal("contract_not_run", f"{test.full_name} does not run ({test.reason}): {test.output}")
    for whole in all_left_out:
        if whole.is_whole_package:
            message = f"the reference passes no test named {name}, and sets aside {whole.full_name}"
            raise Refusal("reference_fails", f"{message} ({whole.reason}): {whole.output}")
    raise Refusal("required_test_missing", f"the reference passes no test named {entry}")


def require_passing(lock: Lock, entries: Iterable[str]) -> None:
    for entry in entries:
        _require_one(lock, entry)
