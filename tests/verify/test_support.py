"""Test support belongs to the contract, and an allowance to one package."""

import pytest

from riido.api import Verifier, lock_task
from tests.samples import RIGHT, SOURCE, WRONG, loose, loose_task, patch

CHECK = "func Equal(t *testing.T, got, want int) { if !same.Ints(got, want) { t.Fail() } }"
BASE = SOURCE | {
    "helper.go": loose("var limit = 2\nfunc Helper(t *testing.T) {}"),
    "internal/check/check.go": loose(CHECK, "check"),
    "internal/same/same.go": loose("func Ints(a, b int) bool { return a == b }", "same"),
    "internal/cases/cases.go": loose("var All = map[int]int{21: 42}", "cases"),
    "extra/extra.go": loose("func Two() int { _ = unsafe.Pointer(nil); return 1 }", "extra"),
}
TEST = "func TestDouble(t *testing.T) { for n, want := range cases.All { check.Equal(t, Double(n), want) } }"
CONTRACT = {"double_test.go": loose(TEST)}
WEAKENED = {"internal/check/check.go": loose("func Equal(t *testing.T, got, want int) {}", "check")}


def locked(folder, source=BASE, reference=RIGHT):
    return lock_task(loose_task(folder, source=source, contract=CONTRACT, reference=reference))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return locked(tmp_path_factory.mktemp("support") / "task")


def test_the_lock_names_it(task):
    assert task.lock.protection.support == [
        "helper.go",
        "internal/cases/",
        "internal/check/",
        "internal/same/",
    ]


@pytest.mark.parametrize(
    "edits",
    [
        WEAKENED,
        {"internal/same/same.go": loose("func Ints(a, b int) bool { return true }", "same")},
        {"internal/cases/more.go": loose("func init() { clear(All) }", "cases")},
        {"helper.go": None},
    ],
)
def test_changes_to_it_are_ignored(task, edits):
    verdict = Verifier(task).verify(patch(WRONG | edits, BASE))
    assert (verdict.reason, verdict.ignored) == ("tests_failed", [*edits])


@pytest.mark.parametrize("result", ["cases.All[n]", "limit * n"])
def test_code_cannot_answer_from_it(task, result):
    verdict = Verifier(task).verify(
        patch({"twice.go": loose(f"func Double(n int) int {{ return {result} }}")}, BASE)
    )
    assert "uses the contract's" in verdict.diagnostics[0].message


def test_a_package_that_nothing_imports_is_ordinary_code(task):
    edits = {"extra/extra.go": BASE["extra/extra.go"].replace("return 1", "return 2")}
    edits["twice.go"] = loose("func Double(n int) int { return extra.Two() * n }")
    assert Verifier(task).verify(patch(edits, BASE)).status == "accepted"


@pytest.mark.parametrize("use", ["unsafe.Pointer(nil)", "testing.Short()"])
def test_neither_another_package_nor_a_helper_earns_an_allowance(task, use):
    verdict = Verifier(task).verify(patch(RIGHT | {"x.go": loose(f"func f() {{ _ = {use} }}")}, BASE))
    assert verdict.reason == "guarded_construct"


def test_what_the_reference_uses_is_allowed_in_its_package(tmp_path):
    reference = RIGHT | {"x.go": loose("var _ = unsafe.Pointer(nil)")}
    verifier = Verifier(locked(tmp_path / "task", reference=reference))
    assert verifier.verify(patch(RIGHT | {"y.go": loose("var _ unsafe.Pointer")}, BASE)).status == "accepted"
    assert {each.message for each in verifier.guard_findings(patch(reference, BASE))} == {
        "uses unsafe.Pointer"
    }


def test_only_what_the_reference_must_change_is_left_to_candidates(tmp_path):
    cases = "internal/cases/cases.go"
    source = BASE | {cases: BASE[cases].replace("42", "41")}
    reference = RIGHT | {
        cases: BASE[cases],
        "internal/check/check.go": BASE["internal/check/check.go"] + "// New.\n",
    }
    task = locked(tmp_path / "task", source, reference)
    assert task.lock.protection.support == ["helper.go", "internal/check/", "internal/same/"]
    assert Verifier(task).verify(task.reference).status == "accepted"


def test_a_public_package_that_is_tested_from_another_folder_is_what_is_judged(tmp_path):
    def extra(result):
        return {"extra/extra.go": loose(f"func Double(n int) int {{ return {result} }}", "extra")}

    def low(factor):
        return {"internal/same/same.go": loose(f"func Scale(n int) int {{ return {factor} * n }}", "same")}

    source = {"go.mod": SOURCE["go.mod"]} | extra("same.Scale(n)") | low(1)
    test = loose("func TestDouble(t *testing.T) { if extra.Double(4) != 8 { t.Fail() } }", "tests")
    task = lock_task(
        loose_task(tmp_path / "t", source=source, contract={"tests/a_test.go": test}, reference=low(2))
    )
    verify = Verifier(task).verify
    assert verify(patch(extra("2 * same.Scale(n)"), source)).status == "accepted"
    assert verify(patch(low(2) | extra("same.Scale(7)"), source)).reason == "tests_failed"
