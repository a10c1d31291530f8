"""Experiment files, plans and gates. No slot is spent here."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from riido.core.errors import Refusal
from riido.experiments import planning
from riido.experiments.agents import programs, view
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import Agent
from riido.experiments.plan.profile import Profile
from riido.experiments.run.gates import of_task
from riido.sandbox import Session
from riido.task import loading as tasks
from tests import support
from tests.experiments.conftest import shell

IDLE = {"idle": shell("true")}


def test_the_file_in_the_docs_plans_the_same_however_it_was_saved(tmp_path):
    text = re.search(r"```toml\n(.*?)```", (support.ROOT / "docs/experiments.md").read_text(), re.DOTALL)[1]
    support.write(tmp_path, {"plain.toml": text, "windows.toml": "\ufeff" + text.replace("\n", "\r\n")})
    plain, windows = (
        planning.plan(tmp_path / f"{name}.toml", tmp_path / name) for name in ("plain", "windows")
    )
    assert plain.digest == windows.digest == plan_files.read(tmp_path / "plain").digest
    assert (len(plain.manifest.slots), len(plain.children)) == (8, 2)
    assert not any(plain.digest.encode() in data for data in plain.contents.values())


@pytest.mark.parametrize(
    ("profiles", "settings", "words"),
    [
        (IDLE, {"order": ["other"]}, "slot 1 names the profile 'other'"),
        (IDLE, {"tasks": ["tasks/twice"]}, "either `slots` or `tasks`"),
        (IDLE, {"slots": [], "tasks": ["tasks/twice"], "repeats": 10**9}, "limit of 100,000 slots"),
        (IDLE, {"slots": [], "tasks": ["tasks/twice", "./tasks/twice"]}, "lists a task twice"),
        (IDLE, {"slots": [], "tasks": ["tasks/none"]}, "unknown_task"),
        ({"a": {"adapter": "codex"}}, {}, "needs `model`"),
        ({"a": {"adapter": "codex", "model": "--help"}}, {}, "model"),
        (
            {"a": {"adapter": "claude", "model": "m", "login": True, "base_url": "http://localhost"}},
            {},
            "token",
        ),
        (
            {"a": shell("true", efort="low")},
            {},
            "`profiles.a.efort` is not a known key; did you mean `effort`?",
        ),
        ({"a": shell("true", files=["../key"])}, {}, "not below"),
        ({"a": {"command": ["no-such-agent"]}}, {}, "no_such_program"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_writes_nothing(lab, profiles, settings, words):
    with pytest.raises(Refusal, match=re.escape(words)):
        planning.plan(lab.write(profiles, **settings), lab.folder / "plan")
    assert not (lab.folder / "plan").exists()


def test_a_date_in_a_scripts_arguments_is_planned_as_text(lab):
    script = [{"tool": "Read", "arguments": {"since": datetime(2027, 1, 2, tzinfo=UTC)}}]
    file = lab.write({"a": {"adapter": "claude", "model": "m", "script": script}})
    [reply] = planning.plan(file, lab.folder / "plan").manifest.agents["a"].profile.script
    assert reply.arguments == {"since": "2027-01-02T00:00:00Z"}


def test_each_edited_file_of_a_plan_is_refused_or_is_another_manifest(lab):
    plan = planning.plan(lab.write(IDLE), lab.folder / "plan")
    for name, data in plan.contents.items():
        for at in range(0, len(data), 11):
            edited = {**plan.contents, name: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]}
            try:
                assert (
                    plan_files.parse(lambda name, edited=edited: edited.get(name, b""), "plan").digest
                    != plan.digest
                )
            except Refusal as refusal:
                assert refusal.code in ("plan_changed", "invalid_file")


def test_changes_since_the_freeze_spend_no_slot(lab, tmp_path):
    program = support.write(tmp_path, {"agent": "#!/bin/sh\n"}) / "agent"
    program.chmod(0o755)
    lab.freeze({"mine": {"command": [str(program)]}})
    for path, code in (program, "program_changed"), (lab.folder / "tasks/twice/prompt.md", "task_changed"):
        path.write_bytes((before := path.read_bytes()) + b"more\n")
        assert lab.refusal("run") == code
        path.write_bytes(before)
    assert lab.on_plan("status")["state"] == "not_started"
    assert lab.on_plan("run")["terminal_receipts"] == 1


def test_riido_must_be_as_committed_and_as_planned(lab, committed_riido, tmp_path):
    copy = shutil.copytree(committed_riido, tmp_path / "copy")
    lab = lab._replace(env={"PYTHONPATH": str(copy)})
    lab.freeze(IDLE)
    support.write(copy, {"riido/extra.py": ""})
    assert lab.refusal("run") == "riido_not_clean"
    planned = support.git(copy, "rev-parse", "HEAD").strip()
    upgraded = support.commit(copy, {})
    error = lab.on_plan("run", expect=2)["error"]
    assert error["code"] == "riido_changed"
    assert re.search(f"made by riido .* {planned} .* this is riido .* {upgraded}", error["message"])
    assert f"`git checkout {planned}`" in error["remedy"]


def test_after_an_upgrade_the_remedy_resumes_a_paused_run(lab, committed_riido, tmp_path):
    copy = shutil.copytree(committed_riido, tmp_path / "copy")
    lab = lab._replace(env={"PYTHONPATH": str(copy)})
    lab.freeze(IDLE, ["idle"] * 2)
    lab.on_plan("run", "--slots", 1, expect=0)
    support.commit(copy, {"riido/extra.py": ""})
    command = re.search("`(PYTHONPATH=.*?)`", lab.on_plan("run", expect=2)["error"]["remedy"])[1]
    subprocess.run(command, shell=True, cwd=copy, check=True, capture_output=True)
    assert lab.on_plan("status")["state"] == "complete"


def test_an_installed_wheel_is_held_to_its_record(committed_riido, tmp_path):
    def ask(place):
        code = "from riido.experiments.plan.installation import *\nfrom riido.core.shipped import *\n"
        code += "print(code_digest(), require_clean()[0])"
        env = os.environ | {"PYTHONPATH": str(place)}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        return done.stdout.split() or done.stderr

    source = shutil.copytree(committed_riido, tmp_path / "source")
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(support.ROOT / name, source)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(tmp_path / "site")
    digest, origin = ask(source)
    assert (origin, ask(tmp_path / "site")) == ("commit", [digest, "wheel"])
    support.write(tmp_path, {"site/riido/py.typed": "edited"})
    assert "py.typed differs from the installed wheel" in ask(tmp_path / "site")


def runner_of(carried=None, **settings):
    profile = Profile(**{"command": ["true"]} | settings)
    hidden = view.HiddenFolders(frozenset([support.ROOT / "recipes"]), support.ROOT)
    return AgentRunner(
        Agent(profile=profile, program="" if carried else programs.pin(profile)), carried or {}, hidden
    )


def test_the_gates_on_a_task_can_fail(locked_task):
    with pytest.raises(Refusal, match="wrong/right of twice is accepted"):
        of_task.check_controls(replace(locked_task, wrong={"right": locked_task.reference}))
    recipe = locked_task.lock.recipe.model_copy(update={"language": "1.27"})
    lock = locked_task.lock.model_copy(update={"recipe": recipe})
    with pytest.raises(Refusal, match=r"builds as Go 1\.21, but .* Go 1\.27"):
        of_task.self_check(replace(locked_task, lock=lock), runner_of())
    broken = replace(
        locked_task, source_files={**locked_task.source_files, "bad.go": b"package twice\nvar _ = x\n"}
    )
    with pytest.raises(Refusal, match="undefined: x"):
        of_task.self_check(broken, runner_of())


def test_what_could_not_start_or_would_show_a_task_is_refused():
    with pytest.raises(Refusal, match="no_interpreter"):
        runner_of({"agent": b"#!/bin/sh\r\n"}, command=["./agent"]).check_program()
    for folder in support.ROOT, support.ROOT / "recipes/tasks", "/tmp":
        with pytest.raises(Refusal, match="not_readable"):
            runner_of(readable=[str(folder)])


@pytest.mark.slow
def test_the_copy_of_a_module_inside_go_is_covered():
    task = tasks.load("semaphore-try-acquire-up-to")
    with workspaces.opened(task) as workspace:
        found = runner_of().check(
            workspace, ["find", "/goroot/src/cmd/vendor/golang.org/x", "-path", "*/x/sync*"]
        )
    assert found.stdout == b"/goroot/src/cmd/vendor/golang.org/x/sync\n"


def test_a_live_sandbox_counts_as_a_survivor():
    runner, seen = runner_of(), []
    with workspaces.empty() as workspace:
        session = Session(runner.prepare(workspace, b"")._replace(argv=["cat"]))
        seen += [session.ask(b"up"), workspace.count_processes() > 0]
        session.close()
        assert [*seen, workspace.count_processes()] == [b"up\n", True, 0]
