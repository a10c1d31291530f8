"""Tasks that are built with cgo, and what the guard makes of them."""

import logging
import os

import pytest

from riido.api import Verifier, lock_task
from riido.core.system.process import find_program
from tests.samples import CONTRACT, SOURCE, go, loose, make_task, patch

WITH_C = """package twice

// #include <stdlib.h>
// #include "include/factor.h"
// int scale(int n);
import "C"

func Double(n int) int { return int(C.scale(C.int(n))) * C.FACTOR }
"""
BASE = SOURCE | {
    "twice.go": WITH_C,
    "scale.c": "int scale(int n) { return n; }\n",
    "include/factor.h": "#define FACTOR 1\n",
    "stub/real.go": "//go:build cgo\n\npackage stub\n\nconst IsReal = true\n",
    "stub/stub.go": "//go:build !cgo\n\npackage stub\n\nconst IsReal = false\n",
    "pure/pure.go": "package pure\n",
}
RIGHT = {"include/factor.h": "#define FACTOR 2\n"}
IS_REAL = "func TestReal(t *testing.T) { if !stub.IsReal { t.Fail() } }"


def appended(text, imports):
    return RIGHT | {"twice.go": WITH_C.replace('import "C"\n', f'import "C"\n{imports}\n') + text}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = make_task(
        tmp_path_factory.mktemp("cgo") / "task",
        source=BASE,
        contract=CONTRACT | {"real_test.go": go(IS_REAL, "example.com/twice/stub", "testing")},
        reference=RIGHT,
        mutable='["*"]',
        settings='format = "off"',
    )
    return lock_task(folder, runs=1)


def test_the_lock_names_what_cgo_changes_and_the_compiler(task):
    needs = task.lock.build
    assert needs.cgo == ["example.com/twice", "example.com/twice/stub"]
    assert find_program(needs.c_compiler) and not needs.c_tools


@pytest.mark.parametrize(
    ("edits", "reason", "place"),
    [
        # Go's own cache would take this header for the reference's.
        ({"include/factor.h": "#define FACTOR 3\n"}, "tests_failed", "TestDouble"),
        (
            appended("func free(p *C.char) { C.free(unsafe.Pointer(p)) }", 'import "unsafe"'),
            "tests_passed",
            None,
        ),
        (appended("func init() { os.Args = nil }", 'import "os"'), "guarded_construct", "twice.go:10"),
        (RIGHT | {"pure/c.go": 'package pure\n\nimport "C"\n'}, "guarded_construct", "pure/c.go:3"),
        (RIGHT | {"scale.c": '#include "/hidden/double_test.go"\n'}, "build_failed", "scale.c:1"),
        (RIGHT | {"extra.go": loose("var _ = wanted")}, "build_failed", "extra.go:3"),
    ],
    ids=["header", "unsafe", "foreign write", "pure package", "hidden include", "contract's name"],
)
def test_a_candidate_is_judged(task, edits, reason, place):
    verdict = Verifier(task).verify(patch(edits, BASE))
    assert verdict.reason == reason, verdict.diagnostics
    assert place is None or any(place in str(each) for each in verdict.diagnostics), verdict.diagnostics
    assert not any(
        "{21, 42}" in each.message or "package twice" in each.message for each in verdict.diagnostics
    )


def test_constraints_alone_leave_a_task_on_the_fast_path(tmp_path, caplog):
    source = SOURCE | {name: text for name, text in BASE.items() if name.startswith("stub/")}
    uses_c_library = "func TestUser(t *testing.T) { user.Current() }"
    tests = go(f"{IS_REAL}\n\n{uses_c_library}", "example.com/twice/stub", "os/user", "testing")
    folder = make_task(tmp_path / "task", source=source, contract=CONTRACT | {"real_test.go": tests})
    task = lock_task(folder, runs=1)
    assert (task.lock.build.cgo, task.lock.plain_because) == (["example.com/twice/stub"], None)
    with caplog.at_level(logging.DEBUG, "riido"):
        assert Verifier(task).verify(task.reference).terminal_passes == 4
    assert "/link -o" in caplog.text


def test_a_machine_without_the_compiler_gives_unknown(task, tmp_path, monkeypatch):
    right = patch(RIGHT, BASE)
    os.symlink(find_program("bwrap"), tmp_path / "bwrap")
    monkeypatch.setenv("PATH", str(tmp_path))
    verdict = Verifier(task).verify(right)
    assert (verdict.reason, verdict.cause) == ("no_c_compiler", "environment")
