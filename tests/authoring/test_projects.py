"""One commit with a workspace, a tag, an embedded fix, a link, a script and broken tests."""

import json

import pytest

from riido.authoring import outcomes
from riido.authoring.making import TaskSettings
from riido.task.loading import load
from tests.authoring.samples import GO
from tests.authoring.test_harbor import run_test_script
from tests.support import commit, riido, riido_json, write

BASE = {
    "go.work": "go 1.21\n\nuse (\n\t./app\n\t./lib\n)\n",
    "lib/go.mod": "module example.com/lib\n\ngo 1.21\n",
    "lib/lib.go": 'package lib\n\nimport _ "embed"\n\n//go:embed notice.md\nvar Notice string\n',
    "lib/notice.md": "helo\n",
    "app/go.mod": "module example.com/app\n\ngo 1.21\n",
    "app/app.go": 'package app\n\nimport "example.com/lib"\n\nfunc Greet() string { return lib.Notice }\n',
    "app/app_test.go": """package app

import "testing"

func TestSkips(t *testing.T) { t.Skip("not today") }

func TestSuite(t *testing.T) {
	t.Run("good", func(t *testing.T) {})
	t.Error("always broken")
}
""",
    "tools/go.mod": "module example.com/tools\n\ngo 1.21\n",
}
CHANGE = {
    "lib/notice.md": "hello\n",
    "app/testdata/greet.sh": "#!/bin/sh\necho hello\n",
    "app/e2e/greet_test.go": """//go:build e2e

package e2e

import (
	"os/exec"
	"testing"

	"example.com/app"
)

func TestGreet(t *testing.T) {
	want, err := exec.Command("../testdata/link").Output()
	if err != nil || app.Greet() != string(want) {
		t.Fatal(app.Greet(), err)
	}
}
""",
    "tools/main.go": "package main\n\nbroken\n",
}


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    root = tmp_path_factory.mktemp("projects")
    commit(root / "repository", BASE)
    write(root / "repository", CHANGE)
    (root / "repository/app/testdata/greet.sh").chmod(0o755)
    (root / "repository/app/testdata/link").symlink_to("greet.sh")
    commit(root / "repository", {}, "Greet")
    command = ("task", "mine", root / "repository", "--out", root / "tasks", "--runs", 1, "--go", GO)
    shown = riido(*command, expect=0).stdout
    [task] = (root / "tasks").glob("*/")
    return task, shown, command


def test_mining_finds_how_to_build_it(mined):
    task = load(mined[0])
    definition = task.definition
    assert (definition.tags, definition.packages) == (["e2e"], ["./app", "./app/e2e", "./lib"])
    assert definition.mutable == ["*.go", "/lib/notice.md"]
    assert task.lock.required_tests["example.com/app/e2e"] == ["TestGreet"]
    assert b"`-tags=e2e`" in task.prompt


def test_mining_shows_what_is_set_aside_also_from_a_log_without_counts(mined):
    task, shown, command = mined
    counts = "1 test set aside (1 fails), with 1 passing test below them; 1 test skips itself"
    assert f"{task.name}: {counts}" in shown and f"in all: {counts}" in shown
    assert "example.com/app TestSuite (fails)" in shown and "always broken" in shown
    log = task.parent / outcomes.OUTCOMES_FILE
    lines = [json.loads(line) | {"set_aside": None} for line in log.read_text().splitlines()]
    log.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert riido_json(*command, expect=0)["set_aside"]["reasons"] == {"fails": 1}


def test_the_review_warns_of_lost_tests_and_names_what_is_exposed(mined):
    review = riido_json("task", "check", mined[0], "--runs", 2, expect=1)
    assert [finding["code"] for finding in review["findings"]] == [
        "changed_package_test_set_aside",
        "suite_set_aside",
        "prompt_is_subject",
        "prompt_is_draft",
        "tampering_untried",
    ]
    assert [control["reason"] for control in review["controls"]] == ["tests_passed", "tests_failed"]
    assert any("start programs" in exposure for exposure in review["exposures"])


@pytest.mark.parametrize(("work", "reward"), [("/solution/solve.sh", "1"), ("echo hi >lib/notice.md", "0")])
def test_harbors_script_runs_it(mined, toolchain, tmp_path, work, reward):
    riido("task", "export", mined[0], tmp_path / "out", expect=0)
    printed = run_test_script(tmp_path / "out", toolchain, tmp_path, work, {})
    assert "=== RUN   TestGreet" in printed
    assert printed.split()[-1] == reward


@pytest.mark.parametrize(
    ("stored", "is_settled"),
    [
        ({"reason": "needs_cgo"}, False),
        ({"reason": "source_passes"}, False),
        ({"reason": "source_passes", "releases": [GO]}, True),
        ({"reason": "needs_older_go", "releases": ["go1.99.0"]}, False),
    ],
)
def test_a_dropped_item_is_tried_again_by_a_later_riido_or_with_another_go(tmp_path, stored, is_settled):
    line = {"item": "a", "status": "dropped", "partition": "development", **stored}
    write(tmp_path, {outcomes.OUTCOMES_FILE: json.dumps(line) + "\n"})
    with outcomes.opened(tmp_path, TaskSettings(go=GO)) as log:
        assert log.is_settled("a") == is_settled
