"""Choose the Go release that a task is locked with: the newest that works.

A release works if the task locks, unless an older one passes tests that break under it: one of the
work's own, or many others. An older release is tried only where it could do better.
"""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from riido.authoring import set_aside
from riido.authoring.set_aside import SetAsideTest
from riido.authoring.solved.trees import Tree
from riido.core.errors import Refusal, Unavailable
from riido.golang import layout
from riido.golang.toolchain import at_hand, pins
from riido.task.lock import Lock
from riido.verify.rules import CheckFailed
from riido.verify.verdict import Diagnostic

# Tests are many from this number on, or from this share of a task's.
_MANY_TESTS, _MANY_SHARE = 10, 0.1
# No release brings a network or a program, or makes a test steady.
_BROKEN = ("fails", "crashes", "passes_limit")
_NOT_GOS_DOING = re.compile(r"\((needs_network|needs_program|varies)\):")
# The release is not one that riido can drive.
_UNFIT = ("no_toolchain", "tool_failed")
# Constraints aside, a new release breaks a project's own code only where that leans on Go's library.
_LEANS_ON_LIBRARY = re.compile(
    r"undefined: \w+\.|missing method|redeclared|already declared|invalid array length"
)
_NO_C_LIBRARY = re.compile(r"not found in the pkg-config search path|cannot find -l\w")
_NO_HEADER = re.compile(r"fatal error: (\S+): No such file or directory")


class Failure(NamedTuple):
    release: str
    refusal: Refusal


class NoReleaseWorks(Exception):
    def __init__(self, failures: list[Failure]) -> None:
        # Newest first.
        self.failures = failures


def failed_check(refusal: Refusal) -> CheckFailed | None:
    cause = refusal.__cause__
    return cause if isinstance(cause, CheckFailed) else None


def printed(refusal: Refusal) -> str:
    """All that a failed build printed, of which the message has only the start."""
    check = failed_check(refusal)
    return "\n".join(map(str, check.ruling.diagnostics)) if check else refusal.message


def lacks_c_library(refusal: Refusal, tree: Tree) -> bool:
    """A missing header that the source names in quotes is its own, and no library's."""
    if failed_check(refusal) is None:
        return False
    for header in _NO_HEADER.findall(printed(refusal)):
        if not any(f'"{header}"'.encode() in text for text in tree.values()):
            return True
    return bool(_NO_C_LIBRARY.search(printed(refusal)))


def _passes(lock: Lock, test: SetAsideTest) -> bool:
    required = lock.required_tests.get(test.package, [])
    return bool(required) if test.is_whole_package else test.name in required


class ReleaseChoice:
    def __init__(
        self,
        tree: Tree,
        own_tests: Collection[str],
        failing_anyway: set[tuple[str, str]],
        *,
        names_tests: bool = False,
    ) -> None:
        """`tree` is the solved one, with its contract. `own_tests` are those that the work adds or changes.

        `failing_anyway` holds the package and name of each test that an older release did not mend. Tasks
        that share it pay only once to learn that. With `names_tests`, the task lists its required tests.
        """
        self._tree = tree
        self._own_tests = own_tests
        self._failing_anyway = failing_anyway
        self._names_tests = names_tests

    def _is_broken(self, test: SetAsideTest) -> bool:
        # A subtest may be named after a text of Go's library, which a release can reword.
        may_be_renamed = self._names_tests and test.reason == "never_runs" and "/" in test.name
        return may_be_renamed or test.reason in _BROKEN

    def _broken_tests(self, lock: Lock) -> list[SetAsideTest]:
        return list(filter(self._is_broken, set_aside.tests_of(lock)))

    def _may_differ_by_constraint(self, release: str) -> bool:
        language = f"go1.{at_hand.minor_of(release)}".encode()
        return any(language in text for name, text in self._tree.items() if name.endswith(".go"))

    def _is_mistake(self, diagnostic: Diagnostic) -> bool:
        name = diagnostic.file or ""
        is_own = name in self._tree and not layout.is_in_vendor(name)
        return is_own and not _LEANS_ON_LIBRARY.search(diagnostic.message)

    def _older_may_help(self, failure: Failure) -> bool:
        refusal = failure.refusal
        if refusal.code in ("contract_not_run", "required_test_missing"):
            return self._names_tests or self._may_differ_by_constraint(failure.release)
        if refusal.code != "reference_fails":
            return False
        check = failed_check(refusal)
        if check is None:
            return not _NOT_GOS_DOING.search(refusal.message)
        if check.ruling.rule.check != "build" or lacks_c_library(refusal, self._tree):
            return False
        are_mistakes = all(map(self._is_mistake, check.ruling.diagnostics))
        return not are_mistakes or self._may_differ_by_constraint(failure.release)

    def _is_own(self, test: SetAsideTest) -> bool:
        return test.name.partition("/")[0] in self._own_tests

    def _matter(self, broken: Sequence[SetAsideTest], lock: Lock) -> bool:
        if any(test.is_whole_package or self._is_own(test) for test in broken):
            return True
        lost = sum(1 + test.passing_subtests for test in broken)
        required = sum(map(len, lock.required_tests.values()))
        return lost >= min(_MANY_TESTS, _MANY_SHARE * (lost + required))

    def _is_in_doubt(self, lock: Lock) -> bool:
        unexplained = []
        for test in self._broken_tests(lock):
            if self._is_own(test) or (test.package, test.name) not in self._failing_anyway:
                unexplained.append(test)
        return self._matter(unexplained, lock)

    def _mends(self, one: Lock, other: Lock) -> bool:
        """Whether tests that matter pass under `one`, and break under `other`."""
        return self._matter([test for test in self._broken_tests(other) if _passes(one, test)], other)

    def _better(self, newer: Lock, older: Lock) -> Lock:
        for test in self._broken_tests(newer):
            if not _passes(older, test):
                self._failing_anyway.add((test.package, test.name))
        if self._mends(older, newer) and not self._mends(newer, older):
            return older
        return newer

    def lock(self, releases: Sequence[str], lock_with: Callable[[str], Lock]) -> Lock:
        """`releases` are newest first. Raises `NoReleaseWorks`."""
        best: Lock | None = None
        failures = []
        for release in releases:
            try:
                made = lock_with(release)
            except Unavailable as error:
                is_spare = len(releases) > 1 and release != pins.table().default
                if not (is_spare and error.code in _UNFIT):
                    raise
            except Refusal as refusal:
                failures.append(Failure(release, refusal))
                if not self._older_may_help(failures[-1]):
                    break
            else:
                best = self._better(best, made) if best else made
                if not self._is_in_doubt(best):
                    break
        if best is None:
            raise NoReleaseWorks(failures)
        return best
