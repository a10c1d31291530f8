"""Running only the required tests, and telling those to fix from those to keep."""

import json
import logging

import pytest

from riido.core.errors import Refusal
from riido.verify.locking.locker import lock
from riido.verify.verifier import Verifier
from tests.samples import SOURCE, WRONG, beside, body, loose, loose_task, patch

ROOT, EXTRA = "example.com/twice", "example.com/twice/extra"
TESTS = """
func TestZero(t *testing.T) { if Double(0) != 0 { t.Fail() } }

// TestUnlisted would end the binary.
func TestUnlisted(t *testing.T) { _ = Half(4); panic("TestUnlisted ran") }

func TestShared(t *testing.T) {}

func TestCallsAnother(t *testing.T) { TestCalled(t) }

func TestCalled(t *testing.T) {
	_, file, line, _ := runtime.Caller(0)
	if file != "/src/twice_test.go" || line != 18 { t.Error(file, line) }
}

func TestBroken(t *testing.T) { t.Error("needs a database") }

func BenchmarkDouble(b *testing.B) {}
"""
CONTRACT = """
func TestCrashes(t *testing.T) { _ = []int{0}[2-Double(1)] }

func TestTable(t *testing.T) {
	t.Run("zero", func(t *testing.T) { if Double(0) != 0 { t.Fail() } })
	t.Run("one", func(t *testing.T) { if Double(1) != 2 { t.Fail() } })
}
"""
MODULE = SOURCE | {
    "half.go": loose("func Half(n int) int { return n / 2 }"),
    "twice_test.go": loose(TESTS),
    "extra/extra.go": loose("func One() int { return 1 }", "extra"),
    "extra/extra_test.go": loose("func TestShared(t *testing.T) { t.Fail() }", "extra"),
    "idle/idle.go": loose("func Two() int { return 2 }", "idle"),
    "idle/idle_test.go": loose("func init() { panic(Two()) }\nfunc TestIdle(t *testing.T) {}", "idle"),
}
ESSENTIAL = ["TestCrashes", "TestTable", "TestTable/one", "TestShared"]
LISTED = [*ESSENTIAL, "TestTable/zero", "TestZero", "TestCallsAnother", "TestBroken", "TestGone"]


def locked(folder, listed, essential, source=MODULE, contract=CONTRACT):
    settings = (
        f'run = "required"\nrequired_tests = {json.dumps(listed)}\nessential_tests = {json.dumps(essential)}'
    )
    return lock(
        loose_task(folder, settings, source=source, contract={"double_test.go": loose(contract)}), runs=2
    )


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return locked(tmp_path_factory.mktemp("selection") / "listed", LISTED, ESSENTIAL)


@pytest.fixture(scope="module")
def verifier(task):
    return Verifier(task)


def test_a_name_is_required_where_the_reference_passes_it(task):
    assert task.lock.plain_because is None
    assert task.lock.required_tests == {ROOT: sorted({*LISTED} - {"TestBroken", "TestGone"})}
    reasons = {
        (package, name): why.reason
        for package, tests in task.lock.set_aside.items()
        for name, why in tests.items()
    }
    assert reasons == {
        (ROOT, "TestBroken"): "fails",
        (EXTRA, "TestShared"): "fails",
        ("(no package)", "TestGone"): "never_runs",
    }


def test_the_lock_learns_what_to_fix_also_past_a_crash(task):
    assert task.lock.must_fix == {ROOT: ["TestCrashes", "TestTable", "TestTable/one"]}
    assert task.lock.tried_first == {ROOT: ["TestCrashes", "TestTable"]}


@pytest.mark.parametrize("plain", [False, True])
def test_only_the_required_tests_run(task, plain):
    verdict = Verifier(task, plain=plain).verify(task.reference)
    assert (verdict.status, verdict.terminal_passes) == ("accepted", 7)
    assert (verdict.tests.must_fix.passed, verdict.tests.must_keep.passed) == (3, 4)


def test_tests_that_do_not_run_are_given_no_code(verifier, caplog):
    with caplog.at_level(logging.DEBUG, "riido"):
        verifier.verify(patch(body(result="n + n"), MODULE))
    assert "/blanked/twice_test.go" in caplog.text
    assert "idle.test" not in caplog.text


def test_a_verdict_gives_each_result(verifier):
    tests = verifier.verify(patch(body(result="2 + n - n"), MODULE)).tests
    assert (tests.must_fix.passed, tests.must_fix.total) == (2, 3)
    assert tests.must_fix.results[ROOT] == {
        "TestCrashes": "passed",
        "TestTable": "failed",
        "TestTable/one": "passed",
    }
    assert (tests.must_keep.passed, tests.must_keep.total) == (2, 4)
    assert tests.must_keep.results[ROOT]["TestZero"] == "failed"


def test_tests_after_a_crash_are_not_run(verifier):
    verdict = verifier.verify(patch(WRONG, MODULE))
    assert verdict.tests.must_fix.results[ROOT]["TestCrashes"] == "failed"
    assert {*verdict.tests.must_keep.results[ROOT].values()} == {"not_run"}
    assert "tests" not in verdict.observation()


@pytest.mark.parametrize(
    ("edits", "file"),
    [
        (body() | {"half.go": None}, "twice_test.go"),
        (beside("func TestUnlisted() {}"), "twice_test.go"),
        (body() | {"idle/idle.go": "package idle\n"}, "idle/idle_test.go"),
    ],
    ids=["breaks a test that does not run", "clashes with one", "breaks a package that does not run"],
)
def test_what_go_test_would_not_build_is_rejected(verifier, edits, file):
    verdict = verifier.verify(patch(edits, MODULE))
    assert (verdict.reason, verdict.diagnostics[0].file) == ("build_failed", file)


def test_only_a_file_that_is_built_has_to_parse(verifier):
    unbuilt = {"try.go": "//go:build windows\n\npackage twice\n\nfunc (\n"}
    assert verifier.verify(patch(body() | unbuilt, MODULE)).status == "accepted"
    built = {"try.go": "package twice\n\nfunc (\n"}
    assert verifier.verify(patch(body() | built, MODULE)).reason == "syntax_error"


def test_an_essential_test_that_passes_nowhere_refuses_the_task(tmp_path):
    with pytest.raises(Refusal, match="needs a database") as caught:
        locked(tmp_path / "broken", ["TestTable", "TestBroken"], ["TestBroken"])
    assert caught.value.code == "reference_fails"


def test_a_contract_that_does_not_compile_yet_and_a_test_that_starts_its_binary(tmp_path):
    tests = """
import "os/exec"

func TestParent(t *testing.T) {
	out, _ := exec.Command(os.Args[0], "-test.run=Child").Output()
	if !strings.Contains(string(out), "from the child") { t.Fatal(string(out)) }
}

func TestTheChild(t *testing.T) { fmt.Println("from the child") }
"""
    source = SOURCE | {"twice.go": "package twice\n", "twice_test.go": loose(tests)}
    task = locked(tmp_path / "new", ["TestParent", "TestCrashes"], ["TestParent"], source)
    assert task.lock.plain_because is None
    assert task.lock.must_fix == {ROOT: ["TestCrashes"]}
