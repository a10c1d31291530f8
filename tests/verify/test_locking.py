"""Locking refuses an unsound task, and a lock holds a sound one still."""

import shutil

import pytest

from riido.api import Refusal, Verifier, checkout, load_task, lock_task
from riido.core import records
from riido.core.digests import sha256
from riido.core.files import read_tree
from riido.core.system.threads import processors
from tests.samples import CONTRACT, RIGHT, SOURCE, WRONG, double, encoded, go, make_task, patch
from tests.support import commit, git, riido, write

PACKAGE = "example.com/twice"
UNSOUND_TESTS = """
func TestFails(t *testing.T) { t.Fail() }

func TestPanics(t *testing.T) { panic(1) }

func TestTable(t *testing.T) {
	t.Run("good", func(t *testing.T) {})
	t.Run("bad", func(t *testing.T) { t.Fail() })
}

func TestNamesVary(t *testing.T) {
	t.Run(fmt.Sprint(time.Now().UnixNano()), func(t *testing.T) {})
}

func TestFailsUnderNewNames(t *testing.T) {
	t.Run(fmt.Sprint(time.Now().UnixNano()), func(t *testing.T) { t.Fail() })
}

func TestNameHasAnAddress(t *testing.T) {
	t.Run(fmt.Sprintf("%p", Double), func(t *testing.T) {})
}

func TestSkips(t *testing.T) { t.Skip() }

func Example() {
	// Output: never
}
"""
COIN = go(
    "func TestCoin(t *testing.T) {\n\tif rand.Intn(2) == 0 {\n\t\tt.Fail()\n\t}\n}", "math/rand", "testing"
)


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("reference_fails", {"reference": WRONG}),
        ("reference_fails", {"reference": {}}),
        ("reference_fails", {"reference": {"twice.go": double(result="m")}}),
        ("reference_fails", {"mutable": '["/other.go"]'}),
        ("reference_fails", {"reference": {"twice.go": double(result="wanted[0][1] * n")}}),
        ("source_passes", {"contract": {}}),
        ("required_test_missing", {"settings": 'required_tests = ["TestDouble", "TestAbsent"]'}),
        ("needs_newer_go", {"source": SOURCE | {"go.mod": f"module {PACKAGE}\n\ngo 1.99\n"}}),
        ("invalid_module", {"source": SOURCE | {"go.mod": None}}),
        ("invalid_file", {"settings": "mutible = 1"}),
        ("invalid_task", {"contract": CONTRACT | {"go.mod": "module x\n"}}),
    ],
)
def test_an_unsound_task_is_refused(tmp_path, code, parts):
    with pytest.raises(Refusal) as refused:
        lock_task(make_task(tmp_path / "task", **parts))
    assert refused.value.code == code, refused.value
    assert not (tmp_path / "task/task.lock.json").exists()


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("source/testdata/caf\udce9", r"'testdata/caf\udce9'"),
        ("contract/caf\udce9_test.go", r"'contract/caf\udce9_test.go'"),
        ("wrong/caf\udce9.patch", r"'wrong/caf\udce9'"),
    ],
    ids=["source", "contract", "wrong"],
)
def test_a_file_name_that_is_not_utf8_is_refused(tmp_path, path, named):
    task = write(make_task(tmp_path / "task"), {path: "package twice\n"})
    error = riido("task", "lock", task, expect=2).stderr
    assert f"the file name {named} is not UTF-8 (not_utf8)" in error
    assert not (task / "task.lock.json").exists()


def test_a_contract_test_that_varies_is_refused(tmp_path):
    with pytest.raises(Refusal, match="contract_unstable"):
        lock_task(make_task(tmp_path / "task", contract=CONTRACT | {"coin_test.go": COIN}), runs=40)


def test_original_tests_that_fail_are_neither_run_nor_counted(tmp_path):
    source = SOURCE | {"old_test.go": go(UNSOUND_TESTS, "fmt", "testing", "time")}
    task = lock_task(make_task(tmp_path / "task", source=source))
    assert task.lock.excluded_tests == {
        PACKAGE: ["Example", "TestFails", "TestFailsUnderNewNames", "TestPanics", "TestTable/bad"]
    }
    assert task.lock.required_tests == {
        PACKAGE: [
            "TestDouble",
            "TestNameHasAnAddress",
            "TestNamesVary",
            "TestTable",
            "TestTable/good",
            "TestZero",
        ]
    }
    verdict = Verifier(task).verify(task.reference)
    assert (verdict.status, verdict.terminal_passes) == ("accepted", 8)


def test_only_named_required_tests_count(tmp_path):
    task = lock_task(make_task(tmp_path / "task", settings=f'required_tests = ["{PACKAGE} TestDouble"]'))
    breaks_zero = {"twice.go": double(result="max(2*n, 1)")}
    assert [Verifier(task).verify(patch(edits)).status for edits in (breaks_zero, WRONG)] == [
        "accepted",
        "rejected",
    ]


def test_a_skipped_required_test_rejects(tmp_path):
    skipping = go("func TestLarge(t *testing.T) {\n\tif Double(99) == 0 {\n\t\tt.Skip()\n\t}\n}", "testing")
    task = lock_task(make_task(tmp_path / "task", contract=CONTRACT | {"large_test.go": skipping}))
    assert (
        Verifier(task).verify(patch({"twice.go": double(result="2 * (n % 99)")})).reason
        == "required_test_skipped"
    )


def test_a_contracts_helpers_are_not_the_candidates(tmp_path):
    helpers = {"cases.go": go("var answer = 42"), "cases/cases.go": go("const Answer = 42", package="cases")}
    verifier = Verifier(lock_task(make_task(tmp_path / "task", contract=CONTRACT | helpers)))
    for cheat in double("_ = answer"), double("_ = cases.Answer", imports=[f"{PACKAGE}/cases"]):
        assert "uses the contract's" in verifier.verify(patch({"twice.go": cheat})).diagnostics[0].message


def test_flags_that_start_up_code_adds_are_dropped(tmp_path):
    long = CONTRACT["double_test.go"].replace("i < len(wanted)", "i < len(wanted) && !testing.Short()")
    source = SOURCE | {
        "args.go": go("func init() { os.Args = append(os.Args, extra...) }\n\nvar extra []string", "os")
    }
    task = lock_task(make_task(tmp_path / "task", source=source, contract={"double_test.go": long}))
    cheat = {"args.go": source["args.go"].replace("extra []string", 'extra = []string{"-test.short"}')}
    assert Verifier(task).verify(patch(cheat, source)).reason == "tests_failed"


def test_no_candidate_inherits_anothers_build_constraint(tmp_path):
    verifier = Verifier(lock_task(make_task(tmp_path / "task", settings='format = "off"')))
    crashing = go("func init() { panic(1) }")
    for gap, status in ("\n\n", "accepted"), ("\n", "rejected"):
        assert verifier.verify(patch(RIGHT | {"z.go": f"// +build windows{gap}{crashing}"})).status == status


def test_scratch_folders_and_new_commands_do_no_harm(tmp_path):
    verifier = Verifier(lock_task(make_task(tmp_path / "task", mutable='["*.go"]')))
    edits = {"twice.go": double(imports=[f"{PACKAGE}/_used"], result="used.Two * n"), "_scratch/a.go": "oops"}
    edits |= {"_used/two.go": go("const Two = 2", package="used")}
    edits |= {"cmd/x/main.go": go("func main() { flag.Parse() }", "flag", package="main")}
    verdict = verifier.verify(patch(edits))
    assert (verdict.status, verdict.ignored) == ("accepted", ["_scratch/a.go"])


def test_a_name_that_counts_processors_is_not_required(tmp_path):
    test = "func TestCount(t *testing.T) {\n\tt.Run(fmt.Sprint(runtime.NumCPU()), func(*testing.T) {})\n}"
    contract = CONTRACT | {"count_test.go": go(test, "fmt", "runtime", "testing")}
    required = lock_task(make_task(tmp_path / "task", contract=contract)).lock.required_tests[PACKAGE]
    assert required == ["TestCount", *["TestCount/1"] * (processors() == 1), "TestDouble", "TestZero"]


def test_the_toolchains_language_and_a_lenient_format_can_be_chosen(tmp_path):
    source = SOURCE | {"twice.go": SOURCE["twice.go"].replace("\t", " ")}
    task = lock_task(
        make_task(tmp_path / "task", source=source, settings='language = "toolchain"\nformat = "changed"')
    )
    newer = {"twice.go": double("for range 2 {", "}").replace("\t", " ")}
    verdict = Verifier(task).verify(patch(newer, source))
    assert (verdict.status, verdict.language) == ("accepted", "1.27")
    assert (
        Verifier(task).verify(patch(RIGHT | {"new.go": "package  twice\n"}, source)).reason == "not_formatted"
    )


@pytest.mark.parametrize(
    "name",
    [
        "prompt.md",
        "contract/double_test.go",
        "contract/new_test.go",
        "reference.patch",
        "source/LICENSE",
        "wrong/new.patch",
    ],
)
def test_a_task_edited_after_locking_is_refused(twice, tmp_path, name):
    folder = shutil.copytree(twice.folder, tmp_path / "twice")
    write(folder, {name: "Edited.\n"})
    with pytest.raises(Refusal, match="task_changed"):
        load_task(folder)


def test_the_lock_binds_each_part(twice):
    assert twice.lock.digests.prompt == sha256((twice.folder / "prompt.md").read_bytes())
    assert twice.lock.digests.licences == {"LICENSE": sha256(SOURCE["LICENSE"].encode())}
    assert twice.lock.recipe.module_digest == sha256(SOURCE["go.mod"].encode())
    assert (twice.lock.recipe.language, twice.lock.recipe.toolchain) == ("1.21", "go1.27.3")
    assert twice.lock_digest == sha256((twice.folder / "task.lock.json").read_bytes())


def test_a_windows_checkout_is_the_same_task(tmp_path):
    task = lock_task(make_task(tmp_path / "task", source=SOURCE | {"LICENSE": "Use it.\n"}))
    write(
        tmp_path / "copy",
        {name: data.replace(b"\n", b"\r\n") for name, data in read_tree(task.folder).items()},
    )
    copy = load_task(tmp_path / "copy")
    assert (copy.lock_digest, copy.prompt, copy.source_files) == (
        task.lock_digest,
        task.prompt,
        task.source_files,
    )


def test_a_lock_that_evidence_names_needs_a_new_id(twice, tmp_path):
    folder = shutil.copytree(twice.folder, tmp_path / "twice")
    records.write(tmp_path / "evidence/verdict.json", Verifier(twice).verify(b""))
    commit(tmp_path, {"twice/prompt.md": "Reworded.\n"})
    with pytest.raises(Refusal, match="lock_in_evidence"):
        lock_task(folder)
    write(
        folder, {"task.toml": (folder / "task.toml").read_text().replace('id = "twice"', 'id = "twice-v2"')}
    )
    assert lock_task(folder).id == "twice-v2"


@pytest.mark.parametrize("address", ["../upstream", "file://{}/upstream"])
def test_a_git_source_is_checked_out_without_later_history(tmp_path, address):
    first = commit(tmp_path / "upstream", {f"lib/{name}": text for name, text in SOURCE.items()})
    commit(tmp_path / "upstream", {"lib/twice.go": double()})
    origin = f'git = "{address.format(tmp_path)}"\ncommit = "{first}"\nfolder = "lib"'
    checkout(lock_task(make_task(tmp_path / "task", origin=origin)), tmp_path / "work")
    assert read_tree(tmp_path / "work") == encoded(SOURCE)
    assert git(tmp_path / "work", "status", "--porcelain") == ""
    assert len(
        git(tmp_path / "work", "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    ) == 2 + len(SOURCE)


def test_a_task_inside_its_source_stays_out_of_a_checkout(tmp_path):
    folder = make_task(write(tmp_path / "module", SOURCE) / "tasks/task", origin='path = "../.."')
    checkout(lock_task(folder), tmp_path / "work")
    assert read_tree(tmp_path / "work") == encoded(SOURCE)


def test_the_race_detector_can_be_required(tmp_path):
    task = lock_task(make_task(tmp_path / "task", settings="race = true"))
    racy = double("done := make(chan int)", "go func() { shared++; done <- 1 }()", "shared++", "<-done")
    verdict = Verifier(task).verify(patch({"twice.go": racy + "\nvar shared int\n"}))
    assert (verdict.reason, Verifier(task).verify(task.reference).status) == ("tests_failed", "accepted")
