"""`--fail-fast` gives the status of a full run."""

import logging

import pytest

from riido.verify.locking.locker import lock
from riido.verify.verifier import Verifier
from tests.samples import RIGHT, SOURCE, WRONG, body, loose, loose_task, patch

ROOT, EXTRA = "example.com/twice", "example.com/twice/extra"
# Enough to be worth a binary without it.
BULK = f'func TestBulk(t *testing.T) {{ t.Log(len("{"x" * 40_000}")) }}'
TABLE = """
var table map[int]int
func fill() { table = map[int]int{21: 42} }
func look(n int) int { return table[n] }
"""
MODULE = SOURCE | {
    "a_test.go": loose(f"func TestEarly(t *testing.T) {{ if Double(0) != 0 {{ t.Fail() }} }}\n{BULK}"),
    "table.go": loose(TABLE),
    "z_test.go": loose("func TestLate(t *testing.T) { Double(7) }"),
    "b_test.go": loose("func TestFills(t *testing.T) { fill() }"),
    "extra/extra.go": loose("func Next(n int) int { return n }", "extra"),
    "extra/a_test.go": loose("var start int\nfunc TestSetUp(t *testing.T) { start = 4 }", "extra"),
}
CONTRACT = {
    "double_test.go": loose(
        "func TestDouble(t *testing.T) { t.Parallel(); if Double(21) != 42 { t.Fail() } }"
    ),
    "extra/next_test.go": loose("func TestNext(t *testing.T) { if Next(start) != 5 { t.Fail() } }", "extra"),
}
NEXT = {"extra/extra.go": loose("func Next(n int) int { return n + 1 }", "extra")}
# It is wrong on its first call, which a full run makes from a test that does not notice.
WARMS_UP = "var factor int\nfunc Double(n int) int { n *= factor; factor = 2; return n }"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fail-fast") / "two"
    return lock(loose_task(folder, source=MODULE, contract=CONTRACT, reference=RIGHT | NEXT), runs=2)


@pytest.fixture(scope="module")
def both(task):
    verifiers = [Verifier(task, fail_fast=fail_fast, wall_seconds=1) for fail_fast in (True, False)]
    return lambda edits: [each.verify(patch(edits, MODULE)) for each in verifiers]


def test_a_test_that_needs_an_earlier_one_is_not_tried_first(task):
    assert task.lock.must_fix == {ROOT: ["TestDouble"], EXTRA: ["TestNext"]}
    assert task.lock.tried_first == {ROOT: ["TestDouble"]}


def test_a_wrong_candidate_meets_only_the_test_to_fix(task, caplog):
    with caplog.at_level(logging.DEBUG, "riido"):
        verdict = Verifier(task, fail_fast=True).verify(patch(WRONG | NEXT, MODULE))
    assert (verdict.status, verdict.reason, verdict.terminal_passes) == ("rejected", "tests_failed", None)
    assert [(each.package, each.test) for each in verdict.diagnostics] == [(ROOT, "TestDouble")]
    assert verdict.tests.must_fix.results == {ROOT: {"TestDouble": "failed"}, EXTRA: {"TestNext": "not_run"}}
    assert verdict.tests.must_keep.passed == 0
    assert "/blanked/a_test.go" in caplog.text


def test_a_run_stops_at_a_test_to_keep(both):
    fast, full = both(body(result="42 + n - n") | NEXT)
    assert [each.test for each in fast.diagnostics] == ["TestEarly"]
    assert [each.test for each in full.diagnostics] == ["TestEarly", "TestZero"]
    assert fast.tests.must_keep.results[ROOT]["TestZero"] == "not_run"


def test_an_accepted_verdict_is_whole(both):
    fast, full = both(RIGHT | NEXT)
    assert fast.status == "accepted"
    assert fast.observation() == full.observation() | {"fail_fast": True}


@pytest.mark.parametrize(
    ("edits", "status"),
    [
        (RIGHT, "rejected"),
        (body(result="look(n)") | NEXT, "accepted"),
        ({"twice.go": loose(WARMS_UP)} | NEXT, "accepted"),
        (
            {"twice.go": loose("func Double(n int) int { if n == 0 { time.Sleep(time.Hour) }; return n }")}
            | NEXT,
            "rejected",
        ),
        (RIGHT | {"extra/extra.go": "package extra\n"}, "rejected"),
    ],
    ids=[
        "half a fix",
        "reads what an earlier test left",
        "keeps state",
        "hangs before the test that it fails",
        "breaks another package",
    ],
)
def test_the_status_is_that_of_a_full_run(both, edits, status):
    assert [verdict.status for verdict in both(edits)] == [status, status]


def test_a_serial_test_that_hangs_does_not_hide_a_parallel_one(task):
    hangs_later = "func Double(n int) int { if n == 7 { time.Sleep(time.Hour) }; return n }"
    verdict = Verifier(task, wall_seconds=1).verify(patch({"twice.go": loose(hangs_later)} | NEXT, MODULE))
    assert verdict.tests.must_fix.results == {ROOT: {"TestDouble": "failed"}, EXTRA: {"TestNext": "passed"}}
    assert (verdict.status, verdict.tests.must_keep.results[ROOT]["TestEarly"]) == ("rejected", "passed")


def test_a_rejected_candidate_that_tampers_is_given_no_pass(task):
    removes = 'func Double(n int) int { os.Remove("go.mod"); return 2 * n }'
    verdict = Verifier(task).verify(patch({"twice.go": loose(removes)}, MODULE))
    assert (verdict.status, verdict.tests.must_fix.passed, verdict.tests.must_keep.passed) == (
        "rejected",
        0,
        0,
    )
