"""The oracle itself: a comparison is worth nothing if it cannot fail."""

from types import SimpleNamespace

import pytest

from tests.differential.oracle import Answer, agrees, go_test
from tests.samples import SOURCE, double, encoded, go


@pytest.mark.parametrize(
    ("outcome", "status", "reason", "passes", "expected"),
    [
        ("passes", "accepted", "tests_passed", 5, True),
        ("passes", "accepted", "tests_passed", 4, False),
        ("passes", "rejected", "build_failed", None, False),
        ("fails", "accepted", "tests_passed", 5, False),
        ("fails", "rejected", "tests_failed", 4, False),
        ("fails", "rejected", "build_failed", None, False),
        ("fails", "rejected", "crashed", None, True),
        ("fails", "verifier_unknown", "wall_limit", None, False),
        ("does not build", "verifier_unknown", "guarded_construct", None, False),
        ("does not build", "rejected", "build_failed", None, True),
        ("does not build", "rejected", "crashed", None, False),
        ("hangs", "rejected", "cpu_limit", None, True),
        ("hangs", "verifier_unknown", "wall_limit", None, True),
        ("hangs", "accepted", "tests_passed", 5, False),
    ],
)
def test_what_counts_as_agreement(outcome, status, reason, passes, expected):
    verdict = SimpleNamespace(status=status, reason=reason, cause="candidate", terminal_passes=passes)
    verdict.checks = {"build": "failed" if reason in ("build_failed", "guarded_construct") else "passed"}
    verdict.fail_fast = False
    verdict.tests = results({})
    assert agrees(verdict, Answer(outcome, 5, [], [], "")) == expected


def results(by_name):
    return SimpleNamespace(
        must_fix=SimpleNamespace(results={"p": by_name}), must_keep=SimpleNamespace(results={})
    )


@pytest.mark.parametrize(("result", "expected"), [("passed", True), ("failed", False)])
def test_each_result_must_agree_too(result, expected):
    verdict = SimpleNamespace(
        status="rejected", terminal_passes=1, checks={"build": "passed"}, fail_fast=False
    )
    verdict.tests = results({"TestA": result})
    assert agrees(verdict, Answer("fails", 1, ["p TestB"], ["p TestA"], "")) == expected


def test_a_test_that_hangs_is_cut_short(toolchain):
    tree = encoded(SOURCE | {"twice.go": double("for n == 0 {}")})
    assert go_test(toolchain, tree, seconds=0.2).outcome == "hangs"


def test_an_exclusion_holds_for_its_own_test_in_its_own_package(toolchain):
    body = """
func TestIt(t *testing.T) {
	t.Run("a(b", func(t *testing.T) { t.Fail() })
	t.Run("a(bc", func(t *testing.T) {})
}"""
    tree = SOURCE | {"it_test.go": go(body, "testing"), "other/it_test.go": go(body, "testing")}
    answer = go_test(toolchain, encoded(tree), excluded={"example.com/twice": ["TestIt/a(b", "TestZero"]})
    assert answer.failed == ["example.com/twice/other TestIt", "example.com/twice/other TestIt/a(b"]
    assert answer.passes == 3
