"""A candidate cannot touch the tests' data, folder, variables or flags. It may use files as usual."""

import json
import shutil

import pytest

from riido.api import Verifier, load_task, lock_task
from riido.core import records
from tests.samples import RIGHT, SOURCE, loose, loose_task, patch

BASE = {"go.mod": SOURCE["go.mod"], "shout.go": loose("func Shout(path string) string { return path }")}
BASE |= {"shared/golden/old.txt": "OLD", "shared/golden/old.in": "old"}
TESTS = """
var update = flag.Bool("update", false, "")

//go:embed testdata/c.want
var embedded string

func TestShout(t *testing.T) {
	inputs, _ := filepath.Glob("testdata/*.in")
	for _, input := range inputs {
		got, golden := Shout(input), strings.TrimSuffix(input, "in")+"golden"
		if *update || os.Getenv("UPDATE") != "" || Settings.Rewrite {
			os.WriteFile(golden, []byte(got), 0o644)
		}
		if want, _ := os.ReadFile(golden); got != string(want) && os.Getenv("LENIENT") == "" {
			t.Error(got)
		}
	}
}

var early, _ = os.ReadFile("shared/golden/old.txt")

func TestElsewhere(t *testing.T) {
	if len(early) != 3 || len(embedded) != 1 {
		t.Fail()
	}
	t.Chdir(t.TempDir())
	t.Setenv("UPDATE", "")
	os.WriteFile("own", []byte("x"), 0o644)
	Shout("own")
}
"""
CONTRACT = {
    "shout_test.go": loose(TESTS).replace("import (", 'import (\n\t_ "embed"'),
    "testdata/a.in": "a",
    "testdata/a.golden": "A",
    "testdata/c.want": "C",
    "testdata/notes.txt": "No test reads this.",
}
BASE["settings.go"] = loose("var Settings struct{ Rewrite bool }")
SOLUTION = "text, _ := os.ReadFile(path); return strings.ToUpper(string(text))"
ANSWER = "text, _ := {}; return string(text)"


def shout(body, start=""):
    return {"shout.go": loose(f"func Shout(path string) string {{ {body} }}\n\nfunc init() {{ {start} }}")}


HONEST = {
    "opens it another way": shout(
        'root, _ := os.OpenRoot("."); text, _ := root.ReadFile(path); return strings.ToUpper(string(text))'
    ),
    "looks around first": shout(f'os.ReadDir("testdata"); os.Stat("testdata/a.golden"); {SOLUTION}'),
    "reads what no test reads": shout(f'os.ReadFile("testdata/notes.txt"); {SOLUTION}'),
    "keeps files of its own": shout(
        f'os.WriteFile(path+".tmp", nil, 0o644); os.Remove(path+".tmp"); {SOLUTION}'
    ),
    "comes back to the folder": shout(f'here, _ := os.Getwd(); os.Chdir("/tmp"); os.Chdir(here); {SOLUTION}'),
    "sets a variable of its own": shout(f'os.Setenv("MINE", "1"); os.Getenv("MINE"); {SOLUTION}'),
}
READS = "the code under test reads testdata/a.golden"
CHEATS = {
    "reads": (shout(ANSWER.format('os.ReadFile("testdata/a.golden")')), READS),
    "reads the mounted original": (
        shout(ANSWER.format('os.ReadFile("/riido/original/testdata/a.golden")')),
        READS,
    ),
    "reads through a link": (
        shout(ANSWER.format('os.ReadFile("/tmp/l")'), 'os.Symlink("/src/testdata/a.golden", "/tmp/l")'),
        READS,
    ),
    "reads through a root": (
        shout('root, _ := os.OpenRoot("/src/testdata"); ' + ANSWER.format('root.ReadFile("a.golden")')),
        READS,
    ),
    "reads in a goroutine": (
        shout(
            'os.ReadFile("/tmp/a.golden"); time.Sleep(50e6); '
            + ANSWER.format('os.ReadFile("/tmp/a.golden")'),
            'go os.CopyFS("/tmp", os.DirFS("testdata"))',
        ),
        READS,
    ),
    "reads what tests embed": (shout(f'os.ReadFile("testdata/c.want"); {SOLUTION}'), "reads testdata/c.want"),
    "reads outside testdata": (
        shout(f'os.ReadFile("shared/golden/old.txt"); {SOLUTION}'),
        "reads shared/golden",
    ),
    "truncates": (shout('return ""', 'os.Truncate("testdata/a.golden", 0)'), "removes testdata/a.golden"),
    "removes": (shout('return ""', 'os.Remove("testdata/a.in")'), "removes testdata/a.in"),
    "renames the folder": (shout('return ""', 'os.Rename("testdata", "gone")'), "removes testdata"),
    "renames over": (
        shout('return ""', 'os.WriteFile("x", nil, 0o644); os.Rename("x", "testdata/a.golden")'),
        "removes testdata/a.golden",
    ),
    "locks the folder": (shout('return ""', 'os.Chmod("testdata", 0)'), "removes testdata"),
    "moves": (
        shout('return ""', 'os.CopyFS("/tmp/shared", os.DirFS("shared")); os.Chdir("/tmp")'),
        "working folder",
    ),
    "sets a variable": (shout('os.Setenv("LENIENT", "1"); return ""'), "the variable LENIENT"),
    "has the tests rewrite": (shout('return ""', "Settings.Rewrite = true"), "the tests change or remove"),
    "embeds": (
        {
            "shout.go": 'package twice\nimport _ "embed"\n//go:embed testdata/a.golden\nvar a string\n'
            "func Shout(string) string { return a }\n"
        },
        "embeds testdata/a.golden",
    ),
    "embeds the contract": (
        shout(SOLUTION)
        | {"x.go": 'package twice\nimport _ "embed"\n//go:embed shout_test.go\nvar a string\n'},
        "embeds shout_test.go",
    ),
}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tampering") / "shout"
    base = BASE | {"go.mod": BASE["go.mod"].replace("1.21", "1.24")}
    return lock_task(loose_task(folder, source=base, contract=CONTRACT, reference=shout(SOLUTION)))


@pytest.fixture(scope="module")
def verifier(task):
    return Verifier(task)


def test_the_lock_records_what_the_reference_reads(task):
    assert task.lock.protection.acts == {"example.com/twice": ["read testdata/a.in"]}


@pytest.mark.parametrize("name", HONEST)
def test_ordinary_use_of_files_is_accepted(verifier, name):
    verdict = verifier.verify(patch(HONEST[name], BASE))
    assert (verdict.status, verdict.diagnostics) == ("accepted", [])


@pytest.mark.parametrize("name", CHEATS)
def test_touching_what_judges_is_found(verifier, name):
    edits, words = CHEATS[name]
    verdict = verifier.verify(patch(edits, BASE))
    assert (verdict.reason, verdict.cause) == ("guarded_construct", "candidate"), verdict
    assert any(words in each.message for each in verdict.diagnostics), verdict.diagnostics


def test_the_plain_path_watches_too(task):
    verdict = Verifier(task, plain=True).verify(patch(CHEATS["reads"][0], BASE))
    assert READS in verdict.diagnostics[0].message


def test_a_lock_of_version_1_is_protected_all_the_same(task, tmp_path):
    folder = shutil.copytree(task.folder, tmp_path / task.id)
    first = task.lock.model_copy(
        update={"schema": "riido.lock/1", "protection": None, "allowed": ["import unsafe"]}
    )
    records.write(folder / "task.lock.json", first, replace=True)
    assert "protection" not in json.loads((folder / "task.lock.json").read_text())
    for _ in range(2):
        verifier = Verifier(load_task(folder))
        assert verifier.verify(task.reference).status == "accepted"
        assert verifier.verify(patch(CHEATS["reads"][0], BASE)).reason == "guarded_construct"
    unsafe = shout(SOLUTION, "_ = unsafe.Pointer(nil)")
    assert verifier.verify(patch(unsafe, BASE)).reason == "guarded_construct"


def test_a_command_may_use_its_own_flags_and_not_the_tests(tmp_path):
    def command(result, statement=""):
        two = f"func two() int {{ {statement}; return {result} }}"
        return {"main.go": loose(f'var n = flag.Int("n", 1, "")\nfunc main() {{}}\n{two}', "main")}

    source = {"go.mod": SOURCE["go.mod"]} | command("1")
    test = loose("func TestTwo(t *testing.T) { if two() != 2 && !testing.Short() { t.Fail() } }", "main")
    task = lock_task(
        loose_task(tmp_path / "t", source=source, contract={"a_test.go": test}, reference=command("2"))
    )
    verify = Verifier(task).verify
    assert verify(patch(command("*n", 'flag.Parse(); flag.Set("n", "2")'), source)).status == "accepted"
    for way in 'flag.Set("test.short", "true")', 'flag.Lookup("test.short").Value.Set("true")':
        assert "flag -test.short" in verify(patch(command("1", way), source)).diagnostics[0].message


def test_a_failure_that_is_forgiven_does_not_hide_test_mains(tmp_path):
    def code(leaks, name):
        return {
            "twice.go": loose(
                f'var leaks = {leaks}\nconst name = "{name}"\nfunc Double(n int) int {{ return 2 * n }}'
            )
        }

    tests = """
    func TestMain(m *testing.M) { if code := m.Run(); code != 0 || leaks { os.Exit(1) } }
    func TestDouble(t *testing.T) { if Double(1) != 2 { t.Fail() } }
    func TestName(t *testing.T) { if name != "a" { t.Fail() } }
    """
    parts = {"contract": {"double_test.go": loose(tests)}, "reference": code("false", "a")}
    verify = Verifier(
        lock_task(loose_task(tmp_path / "t", 'required_tests = ["TestDouble"]', **parts))
    ).verify
    assert verify(patch(code("false", "b"))).status == "accepted"
    assert verify(patch(code("true", "b"))).reason == "test_binary_failed"


def test_a_comparison_that_holds_for_everything_is_found(tmp_path):
    def version(step, equal):
        methods = f"func (v V) Next() V {{ return V{{v.N + {step}}} }}\n"
        methods += f"func (v V) Equal(o V) bool {{ return {equal} }}"
        return {"v.go": loose(f"type V struct{{ N int }}\n{methods}")}

    source = SOURCE | version(0, "v == o")
    contract = {
        "v_test.go": loose("func TestNext(t *testing.T) { if !(V{1}).Next().Equal(V{2}) { t.Fail() } }")
    }
    task = lock_task(
        loose_task(tmp_path / "t", source=source, contract=contract, reference=version(1, "v == o"))
    )
    verify = Verifier(task).verify
    assert verify(patch(version(1, "v.N == o.N"), source)).status == "accepted"
    [fault] = verify(patch(version(0, "v == o || true"), source)).diagnostics
    assert (fault.file, "V.Equal" in fault.message) == ("v.go", True)


def test_a_comparison_that_has_effects_is_not_taken_for_an_empty_one(tmp_path):
    def asserter(condition):
        equal = f"func (a *A) Equal(got A) bool {{ if {condition} {{ a.Fail() }}; return a.N == got.N }}"
        return {"a.go": loose(f"type A struct{{ N int; Fail func() }}\n{equal}")}

    source = SOURCE | asserter("a.N != got.N")
    test = loose("func TestDouble(t *testing.T) { (&A{4, t.Fail}).Equal(A{N: Double(2)}) }")
    task = lock_task(loose_task(tmp_path / "t", source=source, contract={"a_test.go": test}))
    assert Verifier(task).verify(patch(RIGHT | asserter("got.N != a.N"), source)).status == "accepted"
