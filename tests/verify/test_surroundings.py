"""A lock gives each package's tests what they need and no more, and says why any is set aside."""

import json
import os
import signal

import pytest

from riido.core.errors import Refusal
from riido.task.exposure import exposures
from riido.verify.locking.locker import lock
from riido.verify.verifier import Verifier
from tests.samples import CONTRACT, RIGHT, SOURCE, WRONG, body, go, make_task, patch
from tests.support import riido, write

PACKAGE = "example.com/twice"
IMPORTS = {
    "exec.": "os/exec",
    "net.": "net",
    "os.": "os",
    "filepath.": "path/filepath",
    "signal.": "os/signal",
    "time.": "time",
    "twice.": PACKAGE,
    "testing.": "testing",
}


def file_of(package, text):
    return go(text, *(path for word, path in IMPORTS.items() if word in text), package=package)


def checking(package, **conditions):
    """A file with one test for each statement, which has to leave `ok` true."""
    tests = (
        f"func Test{name}(t *testing.T) {{\nok := false\n{statement}\nif !ok {{ t.Fatal() }}\n}}\n"
        for name, statement in conditions.items()
    )
    return file_of(package, "".join(tests))


ORDINARY = checking(
    "plain",
    Deadline="_, ok = t.Deadline()",
    Input="info, _ := os.Stdin.Stat(); ok = info.Mode()&os.ModeCharDevice != 0",
    Output='ok = os.WriteFile("/dev/stdout", nil, 0) == nil',
    Name='ok = filepath.Base(os.Args[0]) == "plain.test"',
    Workspace='ok = os.Getenv("GOWORK")+os.Getenv("GOPROXY") == ""',
    Signals="ok = !signal.Ignored(os.Interrupt)",
    Exit="func() { defer func() { ok = recover() != nil }(); os.Exit(0) }()",
    Inner="ok = !testing.RunTests(nil, []testing.InternalTest{{Name: `In`, F: (*testing.T).Fail}})",
)
NEEDY = checking(
    "needy",
    Write='ok = os.WriteFile("../made", nil, 0o644) == nil',
    Port='l, err := net.Listen("tcp", "127.0.0.1:80"); ok = err == nil && l.Close() == nil',
    Resolver='_, err := os.Stat("/etc/resolv.conf"); ok = err == nil',
    Module='text, _ := os.ReadFile("../go.mod"); ok = os.WriteFile("../go.mod", append(text, 10), 0) == nil',
    Zone='ok = time.Local.String() == "Local"',
    Process='_, err := os.ReadFile("/proc/self/environ"); ok = err == nil',
)
OWN_FILES = checking(
    "twice",
    Source='_, err := os.ReadFile("own_test.go"); ok = err == nil',
    Binary="_, err := os.ReadFile(os.Args[0]); ok = err == nil",
)
IN_A_CHECKOUT = checking(
    "checkout",
    Clean='out, err := exec.Command("git", "status", "-s").Output(); ok = err == nil && len(out) == 0',
    Old='info, _ := os.Stat("checkout_test.go"); ok = time.Since(info.ModTime()) > time.Minute',
)
# The shell finds the program, so the test's own process never names it.
THROUGH_SHELL = checking(
    "tool", Tool='out, _ := exec.Command("sh", "-c", "four").Output(); ok = len(out) == twice.Double(2)'
)
BROKEN = """
func TestNetwork(t *testing.T) { net.LookupHost("name.invalid"); t.Fatal("no luck") }
func TestProgram(t *testing.T) { t.Fatal(exec.Command("no-such-program").Run()) }
func TestOwnServer(t *testing.T) { _, err := net.Dial("tcp", "localhost:9"); t.Fatal(err) }
func fine(*testing.T) {}
func TestSuite(t *testing.T) { t.Run("a", fine); t.Run("b", fine); t.Error("teardown") }
func TestPanic(t *testing.T) { panic("boom") }
func TestSkip(t *testing.T) { t.Skip("not today") }
func TestFine(t *testing.T) {}
"""
NO_DATABASE = (
    'func TestMain(m *testing.M) { println("no database"); os.Exit(1) }\nfunc TestQuery(*testing.T) {}'
)
TAGGED = "//go:build special\n\n" + checking("twice", Tagged="ok = Double(4) == 8") + "func Example() {}\n"
FILES = SOURCE | {
    "plain/plain_test.go": ORDINARY,
    "needy/needy_test.go": NEEDY,
    "checkout/checkout_test.go": IN_A_CHECKOUT,
    "tool/tool_test.go": THROUGH_SHELL,
    "broken/broken_test.go": file_of("broken", BROKEN),
    "database/database_test.go": file_of("database", NO_DATABASE),
}


def install(folder, script):
    write(folder, {"four": f"#!/bin/sh\n{script}\n"})
    (folder / "four").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surroundings")
    contract = CONTRACT | {"own_test.go": OWN_FILES, "tagged_test.go": TAGGED}
    task = make_task(folder / "task", source=FILES, contract=contract)
    with pytest.MonkeyPatch.context() as patching:
        patching.setenv("PATH", install(folder / "bin", "printf four"))
        return lock(task, runs=2, compare_paths=False), os.environ["PATH"]


@pytest.fixture
def task(locked, monkeypatch):
    monkeypatch.setenv("PATH", locked[1])
    return locked[0]


def test_each_package_gets_only_what_it_needs(task):
    given = {name.removeprefix(PACKAGE): each.model_dump() for name, each in task.lock.surroundings.items()}
    assert given == {
        "": {"needs": ["test_binary", "test_source"]},
        "/needy": {
            "needs": ["low_ports", "process_files", "system_files", "writable_module"],
            "changes_go_mod": True,
        },
        "/checkout": {"needs": ["programs", "repository"], "programs": ["git"]},
        "/tool": {"needs": ["programs"], "programs": ["four", "sh"]},
    }
    assert len(task.lock.required_tests[f"{PACKAGE}/plain"]) == 8
    assert len(task.lock.required_tests[f"{PACKAGE}/needy"]) == 6
    assert len(exposures(task.lock)) == 6
    assert task.lock.required_tests[f"{PACKAGE}/checkout"] == ["TestClean", "TestOld"]


def test_each_test_that_is_set_aside_has_its_reason_and_output(task):
    found = {name: why for tests in task.lock.set_aside.values() for name, why in tests.items()}
    expected = {
        "TestNetwork": ("needs_network", "no luck"),
        "TestProgram": ("needs_program", "no-such-program"),
        "TestOwnServer": ("fails", "refused"),
        "TestSuite": ("fails", "teardown"),
        "TestPanic": ("crashes", "boom"),
        "TestSkip": ("skips_itself", "not today"),
        "TestTagged": ("never_runs", "tagged_test.go"),
        "Example": ("never_runs", "tagged_test.go"),
        "*": ("fails", "no database"),
    }
    assert {name: why.reason for name, why in found.items()} == {
        name: reason for name, (reason, _) in expected.items()
    }
    assert all(text in found[name].output for name, (_, text) in expected.items())
    assert found["TestSuite"].passing_subtests == 2
    assert task.lock.required_tests[f"{PACKAGE}/broken"] == ["TestFine"]


def test_locking_again_shows_the_findings_and_keeps_the_lock(task):
    path = task.folder / "task.lock.json"
    stored = json.loads(path.read_text())
    stored["set_aside"][f"{PACKAGE}/broken"]["TestPanic"]["output"] = "at another address"
    path.write_text(json.dumps(stored))
    shown = riido("task", "lock", task.folder, "--runs", 2, expect=0).stdout
    assert json.loads(path.read_text()) == stored
    for words in "TestNetwork (needs_network)", "programs (four, sh)", "less protected", "1 whole package":
        assert words in shown


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        (RIGHT, "tests_passed"),
        (WRONG, "tests_failed"),
        (body('os.ReadFile("double_test.go")', imports=["os"]), "guarded_construct"),
        (body('os.ReadFile("/proc/self/exe")', imports=["os"]), "guarded_construct"),
    ],
    ids=["right", "wrong", "reads the contract", "reads the binary"],
)
def test_what_the_tests_are_shown_is_still_watched(task, edits, reason):
    assert Verifier(task).verify(patch(edits, FILES)).reason == reason


def test_a_signal_that_riido_ignores_still_reaches_the_tests(task):
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        assert Verifier(task).verify(task.reference).status == "accepted"
    finally:
        signal.signal(signal.SIGINT, handler)


def test_a_missing_or_different_program_rejects_nobody(locked, monkeypatch, tmp_path):
    task, search_path = locked
    verifier = Verifier(task)
    verdict = verifier.verify(task.reference)
    assert (verdict.reason, verdict.cause) == ("program_missing", "environment")
    monkeypatch.setenv("PATH", search_path)
    fails_only_with_the_tool = patch(body("if n == 2 {", "\treturn 0", "}"), FILES)
    assert verifier.verify(fails_only_with_the_tool).status == "rejected"
    monkeypatch.setenv("PATH", install(tmp_path, "printf 4"))
    verdict = verifier.verify(task.reference)
    assert (verdict.reason, verdict.cause) == ("reference_fails", "environment")


def test_a_candidate_that_needs_more_of_the_machine_than_the_reference_is_not_rejected(tmp_path):
    helpers = """
func run() error { return exec.Command("true").Run() }

func look() { exec.LookPath("git") }

func init() { look() }
"""
    source = SOURCE | {"run.go": go(helpers, "os/exec")}
    verifier = Verifier(lock(make_task(tmp_path / "task", source=source), compare_paths=False))

    def verdict_on(*statements, **parts):
        return verifier.verify(patch(body(*statements, **parts), source))

    starts = verdict_on("if run() != nil {", "\treturn 0", "}")
    assert (starts.reason, starts.cause) == ("guarded_construct", "candidate")
    assert "needs true" in starts.diagnostics[0].message
    reads = verdict_on(
        'if _, err := os.ReadFile("/etc/services"); err != nil {', "\treturn 0", "}", imports=["os"]
    )
    assert reads.status == "accepted"
    # The reference looks for that program in vain too, so it is no excuse.
    assert verdict_on("look()", result="3 * n").status == "rejected"


def test_tests_that_call_go_find_its_cache_warm_and_free_of_the_solution(tmp_path):
    statement = """
out, _ := exec.Command("go", "build", "-v", "./cold", ".").CombinedOutput()
ok = string(out) == "example.com/twice\\n"
"""
    # Only the changed package is compiled. The warming run has the untouched source, so it never caches that.
    # `go test` passes where it finds no test, so only the lock can see that it needs the contract's files.
    inner = 'ok = exec.Command("go", "test", "-vet=off", "./cold").Run() == nil'
    contract = CONTRACT | {"go_test.go": checking("twice", Go=statement, Inner=inner)}
    source = SOURCE | {"cold/cold.go": go("const Cold = 1", package="cold")}
    task = lock(make_task(tmp_path / "task", source=source, contract=contract), compare_paths=False)
    assert task.lock.surroundings[PACKAGE].model_dump() == {"needs": ["test_source"], "calls_go": True}
    verifier = Verifier(task)
    assert [verifier.verify(task.reference).status for _ in range(2)] == ["accepted", "accepted"]


PANICS_AT_START = RIGHT | {"extra.go": go('func init() { panic("at start") }')}


@pytest.mark.parametrize(
    ("code", "said", "parts"),
    [
        ("contract_not_run", "tagged_test.go", {"contract": {"tagged_test.go": TAGGED}}),
        ("contract_not_run", "later", {"contract": {"a_test.go": checking("twice", A='t.Skip("later")')}}),
        ("reference_fails", "boom", {"contract": {"a_test.go": checking("twice", A='panic("boom")')}}),
        ("reference_fails", "at start", {"reference": PANICS_AT_START}),
    ],
)
def test_a_source_that_fails_nothing_is_refused_for_the_true_reason(tmp_path, code, said, parts):
    with pytest.raises(Refusal) as refused:
        lock(make_task(tmp_path / "task", **parts), flaky_contract="exclude", compare_paths=False)
    assert (refused.value.code, said in refused.value.message) == (code, True), refused.value
