"""Count and name the tests that a lock sets aside."""

from collections import Counter
from collections.abc import Iterable

from pydantic import Field

from riido.core.records import Record
from riido.task.lock import Lock
from riido.task.set_aside import WHOLE_PACKAGE

# The reason of a test that an older lock excludes.
NOT_RECORDED = "not_recorded"
_MOST_SHOWN_CHARACTERS = 160


class SetAsideTest(Record):
    package: str
    name: str
    reason: str
    output: str = ""
    passing_subtests: int = 0

    @property
    def skips_itself(self) -> bool:
        return self.reason == "skips_itself"

    @property
    def is_whole_package(self) -> bool:
        return self.name == WHOLE_PACKAGE

    @property
    def full_name(self) -> str:
        if self.is_whole_package:
            return f"all of {self.package}"
        return f"{self.package} {self.name}"


class SetAsideCounts(Record):
    """It quotes nothing from a task, so a sealed one may show it."""

    tests: int = 0
    whole_packages: int = 0
    # Of the tests and the whole packages together.
    reasons: dict[str, int] = Field(default_factory=dict)
    # These passed, and are lost with a test or a package above them.
    passing_subtests: int = 0
    # These still run, and count in nothing above.
    skip_themselves: int = 0

    @property
    def has_any(self) -> bool:
        return bool(self.reasons or self.skip_themselves)


def tests_of(lock: Lock) -> list[SetAsideTest]:
    found = {}
    for package, names in lock.excluded_tests.items():
        for name in names:
            found[package, name] = SetAsideTest(package=package, name=name, reason=NOT_RECORDED)
    for package, tests in lock.set_aside.items():
        for name, why in tests.items():
            found[package, name] = SetAsideTest(
                package=package,
                name=name,
                reason=why.reason,
                output=why.output,
                passing_subtests=why.passing_subtests,
            )
    return [found[place] for place in sorted(found)]


def _counts_of_one(test: SetAsideTest) -> SetAsideCounts:
    if test.skips_itself:
        return SetAsideCounts(skip_themselves=1)
    reasons = {test.reason: 1}
    if test.is_whole_package:
        return SetAsideCounts(whole_packages=1, reasons=reasons, passing_subtests=test.passing_subtests)
    return SetAsideCounts(tests=1, reasons=reasons, passing_subtests=test.passing_subtests)


def total(parts: Iterable[SetAsideCounts]) -> SetAsideCounts:
    parts = list(parts)
    reasons: Counter[str] = Counter()
    for part in parts:
        reasons.update(part.reasons)
    return SetAsideCounts(
        tests=sum(part.tests for part in parts),
        whole_packages=sum(part.whole_packages for part in parts),
        reasons=dict(reasons.most_common()),
        passing_subtests=sum(part.passing_subtests for part in parts),
        skip_themselves=sum(part.skip_themselves for part in parts),
    )


def counts_of(lock: Lock) -> SetAsideCounts:
    return total(map(_counts_of_one, tests_of(lock)))


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def in_words(counts: SetAsideCounts) -> str:
    """Such as `3 tests set aside (2 needs_network, 1 fails); 1 test skips itself`."""
    left_out = []
    if counts.tests or not counts.whole_packages:
        left_out.append(counted(counts.tests, "test"))
    if counts.whole_packages:
        left_out.append(counted(counts.whole_packages, "whole package"))
    words = f"{' and '.join(left_out)} set aside"
    if counts.reasons:
        reasons = ", ".join(f"{number} {reason}" for reason, number in counts.reasons.items())
        words += f" ({reasons})"
    if counts.passing_subtests:
        words += f", with {counted(counts.passing_subtests, 'passing test')} below them"
    if counts.skip_themselves == 1:
        words += "; 1 test skips itself"
    elif counts.skip_themselves:
        words += f"; {counts.skip_themselves} tests skip themselves"
    return words


def line_for(test: SetAsideTest) -> str:
    """The test's name, its reason, and the start of what it printed."""
    line = f"{test.full_name} ({test.reason})"
    said = " ".join(test.output.split())
    if len(said) > _MOST_SHOWN_CHARACTERS:
        said = f"{said[:_MOST_SHOWN_CHARACTERS]}..."
    return f"{line}: {said}" if said else line


def describe(lock: Lock, *, sealed: bool = False) -> list[str]:
    """The counts and then, unless sealed, an indented line for each test that is left out.

    There are no lines if the lock requires every test.
    """
    tests = tests_of(lock)
    if not tests:
        return []
    lines = [in_words(counts_of(lock))]
    if not sealed:
        lines += [f"  {line_for(test)}" for test in tests if not test.skips_itself]
    return lines
