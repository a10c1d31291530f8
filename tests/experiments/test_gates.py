"""Gates on many tasks: each once, and remembered."""

import re

import pytest

from riido.core import records
from riido.task import loading
from riido.task.lock import LOCK_FILE
from tests import support
from tests.experiments import many_tasks
from tests.experiments.conftest import shell

PROFILES = {name: shell(many_tasks.SOLVE) for name in "ab"}


@pytest.fixture
def lab(lab):
    many_tasks.make(lab.folder / "mined", 3)
    return lab


def edit_and_lock(folder, contents):
    """As `task lock` would, but without the run that would refuse a bad control."""
    lock = loading.read_lock(folder)
    digests = lock.digests.model_copy(update=loading.read(support.write(folder, contents)).own_digests())
    records.write(folder / LOCK_FILE, lock.model_copy(update={"digests": digests}), replace=True)


def plan(lab, name):
    file = lab.write(PROFILES, slots=[], tasks=["mined"], id=name, concurrency=2)
    planned = lab.riido("experiment", "plan", file, "--out", name, expect=0)
    support.commit(lab.folder, {})
    return planned


def run(lab, name, *args, expect=0):
    """Returns how many tasks were tried and how many had passed before, and all that was said."""
    said = lab.riido("experiment", "run", name, "--ledger", f"{name}-ledger", *args, expect=expect).stderr
    tried, passed = re.search(r"tasks to try: (\d+), passed before: (\d+)", said).groups()
    return (int(tried), int(passed)), said


def test_a_task_passes_its_gates_once_while_its_inputs_stand(lab):
    plan(lab, "first")
    assert run(lab, "first", "--slots", 2)[0] == (3, 0)
    assert run(lab, "first")[0] == (0, 2)
    report = lab.json("experiment", "report", "first", "--ledger", "first-ledger")
    assert [row["outcome"] for row in report["slots"]] == ["accepted"] * 6
    assert [len(gates["controls"]) for gates in report["parts"][0]["gates"]] == [3, 0]

    for name in "scale-2", "scale-4":
        reference = (lab.folder / "mined" / name / "reference.patch").read_bytes()
        edit_and_lock(lab.folder / "mined" / name, {"wrong/right.patch": reference})
    plan(lab, "second")
    for _ in range(2):
        tried, said = run(lab, "second", expect=2)
        assert tried == (2, 1)
        assert "wrong/right of scale-2" in said and "wrong/right of scale-4" in said
    assert not (lab.folder / "second-ledger").exists()


def test_a_task_that_changes_after_its_gates_spends_no_slot(lab):
    plan(lab, "first")
    run(lab, "first", "--slots", 2)
    last = records.read(lab.folder / "first/manifest.json", dict)["slots"][-1]["task"]
    prompt = lab.folder / "mined" / last / "prompt.md"
    prompt.write_bytes((before := prompt.read_bytes()) + b"More.\n")
    assert "task_changed" in run(lab, "first", expect=2)[1]
    status = lab.json("experiment", "status", "first", "--ledger", "first-ledger")
    assert (status["state"], status["terminal_receipts"]) == ("paused", 4)
    prompt.write_bytes(before)
    run(lab, "first")


def test_drafts_and_model_written_prompts_are_planned_as_such(lab):
    for name, line in ("scale-2", "prompt_is_draft = true"), ("scale-3", 'origin.prompt_writer = "openai:m"'):
        folder = lab.folder / "mined" / name
        edit_and_lock(folder, {"task.toml": f"{line}\n{(folder / 'task.toml').read_text()}"})
    assert "1 of 3 prompts are drafts" in plan(lab, "first").stderr
    children = [records.read(path, dict) for path in sorted(lab.folder.glob("first/plans/*"))]
    assert [child.get("prompt_kind") for child in children] == ["draft", "model_written", None]
