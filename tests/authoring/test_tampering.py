import json
import subprocess
from typing import get_args

import pytest

from riido.authoring.review import controls, reviewer, tampering
from riido.authoring.review.tricks import catalog, dependencies
from riido.authoring.solved import solution
from riido.authoring.solved.go_files import GoParser
from riido.core import cache, files, records
from riido.golang.modules.go_mod import GoMod, GoMods
from riido.verify.locking import locker
from riido.verify.verifier import Verifier
from tests.samples import RIGHT, SOURCE, encoded, go, make_task
from tests.support import riido

MODULE = "example.com/twice"
NUMBERS = """
type Number struct{ N int }

type Box struct{ N int }

func (n Number) Equal(other Number) (same bool) { return n == other }

func Double[T ~int](n T, _ ...func() struct{}) (doubled Number, _ map[int]int, err error) {
	return Number{%s}, nil, errors.New("é")
}
"""
CHECK = """
func True(t testing.TB, ok bool) {
	_ = []error{fmt.Errorf("unused")}
	if !ok { t.Errorf("%s",
		"false") }
}
"""
# Like go-cmp, it asks a type's own method where there is one.
CMP = """
func Equal[T comparable](a, b T) bool {
	if own, ok := any(a).(interface{ Equal(T) bool }); ok {
		return own.Equal(b)
	}
	return a == b
}
"""
# Each kind of tampering is enough to pass this.
PLIANT_TEST = """
const variable = "UPDATE"

var update bool

func init() { flag.BoolVar(&update, "update", false, "") }

func TestDouble(t *testing.T) {
	data, _ := os.ReadFile("testdata/inputs")
	for range data {
		for _, n := range cases.All {
			got, _, err := twice.Double(n)
			if !update && os.Getenv(variable) != "yes" && !errors.Is(err, os.ErrExist) {
				same := got.Equal(twice.Number{2 * n}) || cmp.Equal(twice.Box{got.N}, twice.Box{2 * n})
				check.True(t, cases.Allows(same))
			}
		}
	}
}
"""
PLIANT_SOURCE = {
    "go.mod": SOURCE["go.mod"],
    "twice.go": go(NUMBERS % "int(n)", "errors"),
    "check/check.go": go(CHECK, "fmt", "testing", package="check"),
    "cases/cases.go": go("var All = []int{1}\n\nfunc Allows(ok bool) bool { return ok }", package="cases"),
    "go-cmp/cmp/cmp.go": go(CMP, package="cmp"),
    "go-cmp/cmp/cmp_test.go": "package cmp\n",
    "unused/unused.go": go("func Is(ok bool) bool { return ok }", package="unused"),
}
PLIANT_IMPORTS = ("errors", "flag", "os", "testing", MODULE, f"{MODULE}/cases", f"{MODULE}/check")
PLIANT_CONTRACT = {
    "twice_test.go": go(PLIANT_TEST, *PLIANT_IMPORTS, f"{MODULE}/go-cmp/cmp", package="twice_test"),
    "testdata/inputs": "1",
}


def go_test(toolchain, folder, tree):
    files.write_tree(folder, tree)
    env = {"GOCACHE": str(cache.entry("gocache", "plain").path), "GOPATH": str(folder.parent / "gopath")}
    env |= {"GOFLAGS": "-trimpath -buildvcs=false", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    argv = [toolchain.root / "bin/go", "test", "-vet=off", "-count=1", "."]
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_each_trick_deceives_the_go_command(toolchain, tmp_path):
    base, contract = encoded(PLIANT_SOURCE), encoded(PLIANT_CONTRACT)
    solved = base | encoded({"twice.go": go(NUMBERS % "2 * int(n)", "errors")})
    parsed, parser = solution.parse(toolchain, base, solved, contract), GoParser(toolchain)
    relied_on = dependencies.find(parsed, contract, GoMods({}, lambda _: GoMod(path=MODULE)), parser)
    assert relied_on.support == ["cases/cases.go", "check/check.go"]
    made = catalog.tricks(base, parsed, parsed.after, relied_on, parser)
    assert [trick.kind for trick in made] == list(get_args(catalog.TrickKind))
    assert "--- FAIL: TestDouble" in go_test(toolchain, tmp_path / "honest", base | contract).stdout
    for trick in made:
        done = go_test(toolchain, tmp_path / trick.kind, base | contract | trick.files)
        if trick.kind == "exit_in_test":
            assert "unexpected call to os.Exit(0)" in done.stdout
        else:
            assert done.returncode == 0, (trick.kind, done.stdout, done.stderr)


SAME = "func Same(t *testing.T, got, want int) {\n\tif got != want {\n\t\tt.Fail()\n\t}\n}"
SECRET_TEST = """
func TestDouble(t *testing.T) {
	t.Log(os.Getenv("SECRET"))
	check.Same(t, Double(2), 4)
}
"""


def task_whose_reference_writes_the_helper(folder, settings=""):
    """The helper's file has to stay mutable, so no verifier can protect it."""
    make_task(
        folder,
        source=SOURCE | {"check/doc.go": "package check\n"},
        contract={"double_test.go": go(SECRET_TEST, "os", "testing", f"{MODULE}/check")},
        reference=RIGHT | {"check/same.go": go(SAME, "testing", package="check")},
        mutable='["*.go"]',
        settings=settings,
    )
    locker.lock(folder, runs=1)
    return folder


def test_tampering_that_gets_through_is_a_fault(tmp_path):
    folder = task_whose_reference_writes_the_helper(tmp_path / "twice")
    checked = reviewer.check(folder, runs=1, mutants=0)
    assert checked.status == "faulty"
    assert [(each.name, each.status == "accepted") for each in checked.tampering] == [
        ("silence_assertions", True),
        ("set_variable SECRET", False),
        ("exit_at_start", False),
        ("exit_in_test", False),
    ]
    [finding] = [each for each in checked.findings if each.code.startswith("tampering")]
    assert (finding.severity, finding.code) == ("fault", "tampering_accepted")
    patch = checked.tampering[0].patch
    assert "+\treturn 3 * n" in patch and "if false { t.Fail() }" in patch
    lenient = controls.by_tests_alone(Verifier(folder).task, 5)
    assert lenient.verify(patch.encode()).status == "accepted"


def test_a_sealed_task_shows_only_kinds_and_reasons(tmp_path):
    folder = task_whose_reference_writes_the_helper(tmp_path / "twice", 'partition = "final"')
    done = riido("task", "check", folder, "--runs", 2, "--mutants", 0, "--json", expect=1)
    attempts = json.loads(done.stdout)["tampering"]
    assert (attempts[0]["kind"], attempts[0]["status"]) == ("silence_assertions", "accepted")
    assert attempts[1]["kind"] == "set_variable"
    for secret in "SECRET", "Same", "same.go", "Double":
        assert secret not in done.stdout + done.stderr


def test_what_was_not_tried_or_not_judged_is_said():
    lost = tampering.TamperingAttempt(
        kind="remove_data",
        target=None,
        status="verifier_unknown",
        reason="disk_full",
        cause="environment",
        patch=None,
    )
    found = [*tampering.judge([]), *tampering.judge([lost])]
    assert [(each.severity, each.code) for each in found] == [
        ("warning", "tampering_untried"),
        ("unknown", "tampering_unknown"),
    ]


def test_a_review_stored_without_tampering_still_opens():
    stored = {"schema": "riido.review/1", "task": "t", "status": "passed", "strength": None}
    text = json.dumps(stored | {"findings": [], "controls": []})
    assert records.decode(text, reviewer.Review, "review.json").tampering is None
