"""Which of a project's top-level tests run."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

# In the place of a package, it stands for each that has such a test.
ANY_PACKAGE = ""


class Selection(NamedTuple):
    """Names by package. With None, all tests run."""

    tests: Mapping[str, frozenset[str]] | None = None

    @classmethod
    def holding(cls, tests: Mapping[str, Iterable[str]]) -> "Selection":
        """A subtest selects the test at the top of it, since it may need those beside it."""
        found = {}
        for package, names in tests.items():
            found[package] = frozenset(name.partition("/")[0] for name in names)
        return cls(found)

    def among(self, package: str, declared: Iterable[str]) -> frozenset[str] | None:
        if self.tests is None:
            return None
        nothing: frozenset[str] = frozenset()
        wanted = self.tests.get(package, nothing) | self.tests.get(ANY_PACKAGE, nothing)
        return wanted.intersection(declared)


ALL_TESTS = Selection()
