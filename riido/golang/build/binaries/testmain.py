"""The main package of a test binary on the fast path."""

import re
from collections.abc import Collection

TESTDEPS = "testing/internal/testdeps"
# A row in one of the lists of tests, benchmarks, fuzz targets and examples.
_ROW = re.compile(r'(?m)^\t\{"(\w+)", _x?test\.\w+[,}].*\n')


def functions(generated: str) -> set[str]:
    """All that the main package lists."""
    return set(_ROW.findall(generated))


def tests(generated: str) -> set[str]:
    """Those of them that `go test` runs."""
    return {name for name in functions(generated) if not name.startswith("Benchmark")}


def without_functions(generated: str, names: Collection[str]) -> str:
    """A package stays imported, so that its `init` functions run."""
    text = _ROW.sub(lambda row: "" if row[1] in names else row[0], generated)
    for alias in "_test", "_xtest":
        if not re.search(rf'(?m)^\t(?:\{{"\w+", )?{alias}\.', text):
            text = text.replace(f'\n\t{alias} "', '\n\t_ "')
    return text


def has_test_main(generated: str) -> bool:
    """Whether the main package that the go command generated calls the tests' own TestMain."""
    return bool(re.search(r"(?m)^\t_x?test\.TestMain\(m\)$", generated))


def without_testdeps(generated: str, in_its_place: str) -> str:
    """Take testdeps out of the main package that the go command generated.

    It links regexp, pprof and the fuzzing engine. Without it, flags cannot select tests.
    """
    lean = generated.replace(f'"{TESTDEPS}"', f'_ "{in_its_place}"').replace("testdeps.TestDeps{}", "nil")
    return re.sub(r"(?m)^\ttestdeps\.\w+Path = .*$", "", lean)
