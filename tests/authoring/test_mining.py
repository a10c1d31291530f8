from contextlib import contextmanager

import pytest

from riido.authoring.making import TaskSettings
from riido.authoring.mining.miner import mine
from riido.authoring.outcomes import OUTCOMES_FILE, opened
from riido.cli.commands.task import common
from riido.core.errors import Refusal
from riido.task.loading import load
from riido.verify.verifier import Verifier
from tests.authoring.samples import BASE, GO, GO_MOD, SUM, by_item, constant, go_test
from tests.support import commit, git, riido, riido_json

# Each run passes one of these subtests by chance, so no two runs agree.
FLAKY = """package stats

import (
	"fmt"
	"math/rand"
	"testing"
)

func TestLuck(t *testing.T) {
	lucky := rand.Intn(1000)
	for at := range make([]int, 1000) {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			if at != lucky {
				t.Fail()
			}
		})
	}
}
"""


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder, ids = tmp_path_factory.mktemp("history") / "my stats", {}
    ids["first"] = commit(folder, {name: text for name, text in BASE.items() if name != "go.mod"})
    git(folder, "remote", "add", "origin", "https://user:token@example.com/stats.git")
    ids["old"] = commit(
        folder,
        constant("One", 1) | {"old.go": "// +build !old\n\npackage stats\n"},
        "Add One\n\nSigned-off-by: Sample",
    )
    ids["module"] = commit(folder, {"go.mod": GO_MOD})
    ids["untested"] = commit(folder, {"sum.go": SUM + "\n// Done.\n"})
    ids["refactoring"] = commit(folder, {"sum.go": SUM, "more_test.go": go_test("More", "Sum(nil) != 0")})
    ids["original"] = commit(folder, constant("Two", 2), "Add Two")
    git(folder, "revert", "--no-edit", "HEAD")
    ids["revert"] = git(folder, "rev-parse", "HEAD")
    ids["picked"] = commit(folder, constant("Two", 2), "Once more, in other words")
    ids["flaky"] = commit(folder, constant("Three", 3) | {"luck_test.go": FLAKY})
    ids["broken"] = commit(folder, constant("Four", 4) | {"four.go": "package stats\n"})
    return folder, ids


@pytest.fixture(scope="module")
def mined(history, tmp_path_factory):
    out = tmp_path_factory.mktemp("mined")
    first = riido_json("task", "mine", history[0], "--out", out, "--limit", 1, "--go", GO, expect=0)
    # As a kill would leave them.
    with (out / OUTCOMES_FILE).open("a") as file:
        file.write('{"item":"')
    (out / ".stats.0123.partial").mkdir()
    [lock] = out.glob("*/task.lock.json")
    written = lock.stat().st_mtime_ns
    second = riido_json("task", "mine", history[0], "--out", out, "--go", GO, expect=0)
    assert (first["kept"], first["remaining"], lock.stat().st_mtime_ns) == (1, 5, written)
    outcomes = by_item(second)
    return out, {name: outcomes[commit] for name, commit in history[1].items()}


def test_each_commit_is_kept_or_has_its_reason(mined):
    out, outcomes = mined
    assert {name: outcome["reason"] for name, outcome in outcomes.items()} == {
        "first": "first_commit",
        "old": "kept",
        "module": "no_source_change",
        "untested": "no_test_change",
        "refactoring": "source_passes",
        "original": "kept",
        "revert": "same_request",
        "picked": "same_request",
        "flaky": "kept",
        "broken": "reference_fails",
    }
    assert outcomes["revert"]["task"] == outcomes["picked"]["task"] == outcomes["original"]["task"]
    kept = {outcome["task"] for outcome in outcomes.values() if outcome["task"]}
    assert {path.name for path in out.iterdir()} == {OUTCOMES_FILE, *kept}


def test_a_commit_older_than_go_mod_is_a_draft_with_its_source_and_licence(history, mined):
    task = load(mined[0] / mined[1]["old"]["task"])
    assert task.prompt.startswith(b"Add One\n\n## Declarations")
    assert b"func One() int\n" in task.prompt
    assert (task.definition.prompt_is_draft, task.definition.partition) == (True, "development")
    origin = task.definition.origin
    assert (origin["commit"], origin["licence"]) == (history[1]["old"], "MIT")
    assert origin["repository"] == "https://example.com/stats.git"
    assert (task.lock.recipe.language, task.definition.format) == ("1.16", "off")
    assert Verifier(task).verify(task.reference).status == "accepted"


def test_a_flaky_test_is_set_aside(mined):
    task = load(mined[0] / mined[1]["flaky"]["task"])
    assert {name.partition("/")[0] for name in task.lock.excluded_tests["example.com/stats"]} == {"TestLuck"}
    assert "TestThree" in task.lock.required_tests["example.com/stats"]
    assert Verifier(task).verify(task.reference).status == "accepted"


def test_nothing_of_a_sealed_task_is_shown(history, tmp_path):
    folder, ids = history
    options = (
        "--range",
        f"{ids['picked']}..",
        "--partition",
        "final",
        "--out",
        tmp_path,
        "--go",
        GO,
        "--json",
    )
    shown = riido("task", "mine", folder, *options, expect=0).stdout
    [task] = tmp_path.glob("*/")
    assert load(task).definition.partition == "final"
    shown += riido("task", "check", task, expect=1).stdout + (tmp_path / OUTCOMES_FILE).read_text()
    assert "reference_fails" in shown
    assert "Four" not in shown and "Three" not in shown
    with pytest.raises(Refusal, match="partition_mixed"):
        mine(folder, tmp_path, TaskSettings())


def test_two_runs_cannot_share_a_folder(history, tmp_path):
    with opened(tmp_path, TaskSettings()), pytest.raises(Refusal, match="output_busy"):
        mine(history[0], tmp_path, TaskSettings())


def test_a_range_is_never_an_option(history, tmp_path):
    with pytest.raises(Refusal, match="unknown_commit"):
        mine(history[0], tmp_path / "out", TaskSettings(), revisions=[f"--output={tmp_path}/written"])
    assert not [*tmp_path.iterdir()]


def test_a_commit_older_than_go_mod_gets_the_modules_that_it_imports(tmp_path):
    words = 'package stats\n\nimport "github.com/google/shlex"\n\nvar split = shlex.Split\n'
    commit(tmp_path / "stats", {"words.go": words})
    commit(tmp_path / "stats", constant("One", 1))
    [kept, _] = mine(tmp_path / "stats", tmp_path / "out", TaskSettings(runs=1)).outcomes
    assert kept.status == "kept", kept
    assert "github.com/google/shlex v" in load(tmp_path / "out" / kept.task).definition.source.go_sum


def test_progress_counts_towards_a_limit(history, tmp_path):
    shown = []

    @contextmanager
    def progress(label, total):
        shown.append(total)
        yield lambda: shown.append("step")

    mine(history[0], tmp_path, TaskSettings(runs=1, go=GO), most=1, progress=progress)
    assert shown == [1, "step"]


def test_an_interruption_says_how_to_go_on(capsys):
    with pytest.raises(KeyboardInterrupt), common.resumable():
        raise KeyboardInterrupt
    assert "Run the same command again" in capsys.readouterr().err
