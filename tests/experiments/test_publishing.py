import shutil
import subprocess

import pytest
import tomli_w

from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import seals
from riido.experiments import example
from riido.experiments.ledger import publishing, runs
from riido.golang.toolchain import releases
from riido.patch import diffs
from riido.verify.locking import locker
from tests import support
from tests.experiments.conftest import RIGHT, SOLVE, SOURCE, shell


@pytest.mark.parametrize(
    ("name", "built"),
    [("evidence/out", True), ("_evidence/out", False), ("testdata/out", False), ("mine/results", False)],
)
def test_the_module_that_would_build_published_tests_is_the_one_that_go_names(tmp_path, name, built):
    example.copy(tmp_path / "mine")
    tree = {
        "go.mod": "module m\n",
        "m.go": "package m\n",
        f"{name}/tasks/t/contract/a_test.go": "package a\n",
    }
    support.write(tmp_path, tree)
    go = [releases.find().root / "bin/go", "list", "./..."]
    packages = subprocess.run(go, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert ("contract" in packages) == built
    assert publishing.module_that_builds(tmp_path / name) == (tmp_path if built else None)


# Words of the prompt, the contract, the reference or a candidate, and a wrong patch's name.
SEALED_WORDS = (b"doubles an int", b"TestTwice", b"not doubled", b"2 * n", b"n + 1", b"adds-one")
WRONG = "package twice\n\nfunc Twice(n int) int { return n + 1 }\n"


def words_in(folder):
    everything = b"".join(name.encode() + data for name, data in files.read_tree(folder).items())
    return [word for word in SEALED_WORDS if word in everything]


@pytest.fixture
def sealed_lab(lab, tmp_path):
    """Its task is final, and lies outside the repository. The third slot is not spent."""
    folder = tmp_path / "private/twice"
    shutil.move(lab.folder / "tasks", folder.parent)
    shutil.rmtree(lab.folder / ".git")
    definition = 'partition = "final"\n' + (folder / "task.toml").read_text()
    wrong = diffs.diff({}, {"twice.go": WRONG.encode()})
    locker.lock(support.write(folder, {"task.toml": definition, "wrong/adds-one.patch": wrong}), runs=1)
    answers = support.write(tmp_path / "answers", {"right": RIGHT, "wrong": WRONG})
    answers.chmod(0o755)
    profiles = {
        name: shell(f"cp {answers}/{name} twice.go", readable=[str(answers)]) for name in ("right", "wrong")
    }
    support.commit(lab.folder, {"README": "An experiment.\n"})
    lab.freeze(profiles, slots=[{"task": str(folder), "profile": name} for name in (*profiles, "right")])
    lab.on_plan("run", "--slots", 2)
    return lab


def test_a_sealed_task_is_published_as_digests_and_replays_for_its_holder(sealed_lab):
    lab = sealed_lab
    said = lab.riido("experiment", "publish", "plan", "--ledger", "ledger", "--out", "evidence/out")
    assert "only digests and outcomes" in said.stderr
    assert words_in(lab.folder / "evidence") == []
    report = lab.json("experiment", "report", "evidence/out")
    assert [row["outcome"] for row in report["slots"]] == ["accepted", "rejected", "not_run"]

    for partial in [], ["--ledger", "ledger"], ["--ledger", "plan", "--tasks", "../private"]:
        [piece] = lab.json("replay", *partial, expect=3)["pieces"]
        assert (piece["status"], piece["problem"]["code"]) == ("unknown", "sealed")
    held = ("--ledger", "ledger", "--tasks", "../private")
    assert lab.json("replay", *held, expect=0)["status"] == "reproduced"

    published = files.read_tree(lab.folder / "evidence/out")
    rejected, accepted = b'"status": "rejected"', b'"status": "accepted"'
    published["results.json"] = published["results.json"].replace(rejected, accepted)
    seals.write_sealed(lab.folder / "forged", published)
    assert "slot 2: status" in lab.riido("replay", "forged", *held, expect=1).stdout

    whole = ("--ledger", "ledger", "--out", "whole", "--show-sealed")
    assert "ends their protection" in lab.riido("experiment", "publish", "plan", *whole).stderr
    assert words_in(lab.folder / "whole") == [*SEALED_WORDS]
    lab.riido("replay", "whole", expect=0)


def test_a_continuation_commits_nothing_of_a_sealed_task(sealed_lab):
    lab = sealed_lab
    lab.on_plan("stop")
    lab.riido("experiment", "plan", "trial.toml", "--out", "rest", "--after", "plan", "--ledger", "ledger")
    support.commit(lab.folder, {})
    lab.riido("experiment", "run", "rest", "--ledger", "second", expect=0)
    lab.riido("experiment", "publish", "rest", "--ledger", "second", "--out", "results", expect=0)
    assert words_in(lab.folder / "rest") == words_in(lab.folder / "results") == []
    lab.riido("replay", "results", "--ledger", "second", expect=3)
    lab.riido("replay", "results", "--ledger", "second", "--ledger", "ledger", expect=0)


def test_results_cannot_withhold_a_task_that_is_not_sealed():
    contents = files.read_tree(support.ROOT / "evidence/experiments/controls/results")
    run = runs.parse(contents, "controls")
    hiding = run.results.model_copy(update={"withheld": [*run.plan.children]})
    with pytest.raises(Refusal, match="does not fit its manifest"):
        runs.parse(contents | {"results.json": records.canonical(hiding)}, "controls")


def test_tasks_of_one_repository_publish_each_source_file_once(lab, tmp_path):
    upstream = tmp_path / "upstream"
    for name, tree in ("old", SOURCE), ("new", {"README": "Twice.\n"}):
        source = {"git": str(upstream), "commit": support.commit(upstream, tree)}
        definition = {"schema": "riido.task/1", "id": name, "mutable": ["/*.go"], "source": source}
        folder = shutil.copytree(lab.folder / "tasks/twice", lab.folder / "tasks" / name)
        shutil.rmtree(folder / "source")
        locker.lock(support.write(folder, {"task.toml": tomli_w.dumps(definition)}), runs=1)
    slots = [{"task": f"tasks/{name}", "profile": "solver"} for name in ("old", "new")]
    lab.freeze({"solver": shell(SOLVE)}, slots=slots)
    lab.on_plan("run", expect=0)
    lab.on_plan("publish", "--out", "out", expect=0)
    shutil.rmtree(upstream)
    published = files.read_tree(lab.folder / "out")
    shared = [name for name in published if name.startswith("sources/")]
    assert sorted(published[name] for name in shared) == sorted([*SOURCE.values(), b"Twice.\n"])
    lab.riido("replay", "out", expect=0)

    seals.write_sealed(lab.folder / "forged", published | {shared[0]: b"edited"})
    assert "its source" in lab.riido("replay", "forged", expect=1).stdout
