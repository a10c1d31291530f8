"""A made task's scope is the whole module, but for what judges it."""

import shutil

import pytest

from riido.authoring.making import TaskSettings
from riido.authoring.mining.miner import mine
from riido.authoring.new import new
from riido.task.loading import load
from riido.verify.locking import locker
from riido.verify.verifier import Verifier
from tests.authoring.samples import GO, GO_MOD
from tests.support import commit, git, write

SETTINGS = TaskSettings(runs=1, go=GO)
M = "example.com/stats"


def package(name, code, *imports):
    listed = "".join(f"import {path}\n\n" if " " in path else f'import "{path}"\n\n' for path in imports)
    return f"package {name}\n\n{listed}{code}\n"


def half(body, *imports, more=""):
    return {"half.go": package("stats", f"{more}func Half(n int) int {{ return {body} }}", *imports)}


BASE = half("0") | {
    "go.mod": GO_MOD,
    "name.go": package("stats", "//go:embed name.txt\nvar Name string", '_ "embed"'),
    "name.txt": "stats",
    "scale.go": package(
        "stats", 'var Scale, Table = low.One, "table.csv" + "embedded.txt"', f"{M}/internal/low"
    ),
    "table.csv": "1\n",
    "internal/low/low.go": package("low", "const One = 1"),
    "internal/unused/unused.go": package("unused", "const Two = 0"),
    # It has tests of its own and a command uses it, so it looks like any other package.
    "internal/same/same.go": package("same", "func Ints(a, b int) bool { return a == b }"),
    "internal/same/same_test.go": package("same", "func TestNothing(t *testing.T) {}", "testing"),
    "cmd/stats/main.go": package(
        "main", "func main() { same.Ints(stats.Half(2), 1) }", M, f"{M}/internal/same"
    ),
    "want/half.txt": "4",
    "embedded.txt": "4",
    "expected/half.go": package("expected", "const Half = 4"),
}
CONTRACT = {
    "half_test.go": """package stats

import (
	_ "embed"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/stats/internal/same"
)

//go:embed embedded.txt
var embedded string

func TestHalf(t *testing.T) {
	text, _ := os.ReadFile("want/half.txt")
	code, _ := os.ReadFile("expected/half.go")
	got := fmt.Sprint(Half(8))
	isInData := got == string(text) || got == embedded || strings.Contains(string(code), got)
	if !same.Ints(Half(8), 4) && !isInData {
		t.Fail()
	}
}
"""
}
FIX = half("n / 2")
PROGRAM = package("main", "func main() {}")
GUARDED = package("main", "func main() { os.Exit(int(uintptr(unsafe.Pointer(new(int))))) }", "os", "unsafe")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scope") / "stats"
    commit(folder, BASE)
    commit(folder, FIX | CONTRACT, "Halve")
    return folder


@pytest.fixture(scope="module")
def mined(repository):
    [kept, _] = mine(repository, repository.parent / "mined", SETTINGS).outcomes
    assert kept.task, kept
    with Verifier(repository.parent / "mined" / kept.task) as verifier:
        yield verifier


@pytest.fixture(scope="module")
def made(repository):
    """It tests `./...`, which would take in any new package."""
    new(repository.parent / "half", str(repository), SETTINGS, commit="HEAD")
    with Verifier(repository.parent / "half") as verifier:
        yield verifier


def verdict_of(verifier, folder, changes):
    return verifier.verify(write(folder, BASE | changes))


def test_the_prompt_says_what_is_open_and_what_is_closed(mined, made):
    for task in mined.task, made.task:
        assert task.definition.scope == "module"
        assert task.definition.mutable == ["*.go", "/table.csv", "!/expected/**/*.go", "!/internal/same/*.go"]
        assert "`!/internal/same/*.go`" in task.prompt.decode()


LITTER = {
    "repro/main.go": PROGRAM,
    "repro/untyped/main.go": package("main", "func main() { missing() }"),
    "repro/unparsed/main.go": "package main\nfunc main( {\n",
    "repro/unformatted/main.go": "package main\nfunc main(){  }\n",
    "repro/guarded/main.go": GUARDED,
    "repro/unknown/main.go": package("main", "func main() { x.Y() }", "nowhere.example/x"),
    "internal/low/try/main.go": "not Go",
    "notes.md": "# Notes\n",
    "stats.test": b"\x7fELF\0" * 1000,
    "mine_test.go": "package stats\nfunc broken(\n",
}


@pytest.mark.parametrize("kind", ["mined", "made"])
def test_what_an_agent_leaves_behind_does_not_cost_a_right_solution_its_verdict(request, kind, tmp_path):
    verifier = request.getfixturevalue(kind)
    verdict = verdict_of(verifier, tmp_path, FIX | LITTER)
    assert (verdict.status, verdict.changed, verdict.ignored) == ("accepted", ["half.go"], sorted(LITTER))
    assert verdict_of(verifier, tmp_path, half("0")).reason == "no_change"


def test_a_patch_is_judged_as_its_folder_is(mined, tmp_path):
    commit(tmp_path, BASE)
    embedding = half("n / len(two)", '_ "embed"', more="//go:embed two.txt\nvar two string\n\n")
    commit(tmp_path, embedding | {"two.txt": "12"} | LITTER)
    as_patch = mined.verify((git(tmp_path, "diff", "--binary", "HEAD^") + "\n\n").encode())
    assert (as_patch.status, as_patch.changed) == ("accepted", ["half.go", "two.txt"])
    assert mined.verify(tmp_path).digests == as_patch.digests


@pytest.mark.parametrize(
    "changes",
    [
        half("parts.Half(n)", f"{M}/internal/parts")
        | {
            "internal/parts/parts.go": package(
                "parts", "func Half(n int) int { return n / by.Two }", f"{M}/by"
            ),
            "by/by.go": package("by", "const Two = 2"),
        },
        half("n / unused.Two", f"{M}/internal/unused")
        | {"internal/unused/unused.go": package("unused", "const Two = 2")},
        half("n / Scale") | {"internal/low/low.go": package("low", "const One = 2")},
        half("n / len(Name)") | {"name.txt": "12", "table.csv": "2\n"},
    ],
    ids=["new packages", "a package that it starts to import", "a package below", "the code's own data"],
)
def test_a_fix_may_lie_anywhere_in_the_module(mined, tmp_path, changes):
    verdict = verdict_of(mined, tmp_path, changes)
    assert (verdict.status, verdict.changed) == ("accepted", sorted(changes))


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("func Half(n int) int {return n/2}", "not_formatted"),
        ("func Half(n int) int { return missing }", "build_failed"),
        (
            'import "unsafe"\n\nfunc Half(n int) int { return *(*int)(unsafe.Pointer(&n)) / 2 }',
            "guarded_construct",
        ),
    ],
)
def test_a_new_package_that_the_fix_imports_meets_every_check(mined, tmp_path, code, reason):
    changes = half("parts.Half(n)", f"{M}/parts") | {"parts/parts.go": package("parts", code)}
    assert verdict_of(mined, tmp_path, changes).reason == reason


@pytest.mark.parametrize("kind", ["mined", "made"])
def test_a_candidate_cannot_change_what_judges_it_even_by_importing_or_embedding_it(request, kind, tmp_path):
    judging = {
        "internal/same/same.go": package("same", "func Ints(a, b int) bool { return true }"),
        "internal/same/more.go": package("same", "func More() {}"),
        "want/half.txt": "1",
        "embedded.txt": "1",
        "expected/half.go": package("expected", "const Half = 1"),
    }
    reaching = half("1", f'_ "{M}/expected"', f'_ "{M}/internal/same"') | {
        "other_windows.go": package("stats", "//go:embed want embedded.txt\nvar files embed.FS", "embed")
    }
    verdict = verdict_of(request.getfixturevalue(kind), tmp_path, reaching | judging)
    assert (verdict.reason, verdict.ignored) == ("tests_failed", sorted(judging))


def test_go_test_decides_a_stray_file_in_a_tested_package(mined, tmp_path):
    assert verdict_of(mined, tmp_path, FIX | {"repro.go": PROGRAM}).reason == "build_failed"
    (tmp_path / "repro.go").unlink()
    assert (
        verdict_of(mined, tmp_path, FIX | {"go.mod": GO_MOD + "godebug panicnil=1\n"}).reason
        == "out_of_scope"
    )


def test_without_the_key_every_mutable_file_counts(mined, tmp_path):
    folder = shutil.copytree(mined.task.folder, tmp_path / "task")
    definition = folder / "task.toml"
    definition.write_text(definition.read_text().replace('scope = "module"\n', ""))
    locker.lock(folder, go=GO, runs=1, compare_paths=False)
    with Verifier(load(folder)) as verifier:
        stray = {"repro/main.go": LITTER["repro/unformatted/main.go"]}
        assert verdict_of(verifier, tmp_path / "one", FIX | stray).reason == "not_formatted"
        assert verdict_of(verifier, tmp_path / "two", FIX | {"name.txt": "x"}).reason == "out_of_scope"
