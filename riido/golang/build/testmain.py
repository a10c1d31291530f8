"""The main package of a test binary on the fast path."""

import re

TESTDEPS = "testing/internal/testdeps"


def has_test_main(generated: str) -> bool:
    """Whether the main package that the go command generated calls the tests' own TestMain."""
    return bool(re.search(r"(?m)^\t_x?test\.TestMain\(m\)$", generated))


def without_testdeps(generated: str, in_its_place: str) -> str:
    """Take testdeps out of the main package that the go command generated.

    It links regexp, pprof and the fuzzing engine. Without it, flags cannot select tests.
    """
    lean = generated.replace(f'"{TESTDEPS}"', f'_ "{in_its_place}"').replace("testdeps.TestDeps{}", "nil")
    return re.sub(r"(?m)^\ttestdeps\.\w+Path = .*$", "", lean)
