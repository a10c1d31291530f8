"""`riido experiment report`, and the steps of the real agent programs on scripted replies."""

import os
import pty
import stat
import subprocess
import sys

import pytest
import tomli_w

from riido.core import files
from riido.experiments.analysis.steps.reading import read_steps
from riido.experiments.analysis.steps.step import Step
from riido.patch import diffs
from riido.verify.locking import locker
from tests import support
from tests.experiments import synthetic
from tests.experiments.conftest import CONTRACT, RIGHT, SOURCE, shell
from tests.experiments.test_programs import ending_of, runner_of

TESTS = CONTRACT.replace("TestTwice", "Test_markerName").replace(
    'doubled")', 'markerOutput") // markerContract'
)
SEALED = {
    "task.toml": tomli_w.dumps(
        {
            "schema": "riido.task/1",
            "id": "held",
            "mutable": ["/*.go"],
            "partition": "final",
            "source": {"path": "source"},
        }
    ),
    "prompt.md": "markerPrompt",
    "contract/twice_test.go": TESTS,
    "reference.patch": diffs.diff({}, {"twice.go": f"{RIGHT}\n// markerReference\n".encode()}),
    **{f"source/{name}": data for name, data in SOURCE.items()},
}
WRONG = "package twice\n\n// markerCandidate\nfunc Twice(n int) int { return n }\n"
AGENT = f"cat; printf '{WRONG}' > markerFile.go; printf '\\n\\033]0;markerStep\\007'; echo markerStderr >&2"
SHOWN = ("Prompt", "Name", "Output", "Candidate", "File", "Step", "Stderr")


def every_output(lab, name, *args):
    report = ("experiment", "report", *args, "--task", "held")
    terminal = lab.riido(*report, "--html", f"{name}.html", "--markdown", f"{name}.md").stdout
    return [terminal, *((lab.folder / f"{name}.{kind}").read_text() for kind in ("html", "md"))]


def test_only_a_private_report_shows_a_sealed_task(lab):
    # A task is not protected beside its twin, or where that was ever committed.
    for name in "tasks", ".git":
        files.remove_tree(lab.folder / name)
    locker.lock(support.write(lab.folder / "tasks/held", SEALED), runs=1)
    support.write(lab.folder, {"agent": f"#!/bin/sh\n{AGENT}\n"})
    profile = shell(". /agent/agent", model="m", files=["agent"])
    lab.freeze({"only": profile}, slots=[{"task": "tasks/held", "profile": "only"}])
    lab.on_plan("run")
    lab.on_plan("publish", "--out", "results")
    [receipt] = lab.receipts()
    ledger = ("plan", "--ledger", "ledger")

    for said in every_output(lab, "public", *ledger):
        assert "marker" not in said.lower().replace("start marker", "")
        assert receipt["candidate"] in said and "holds only their digests and outcomes" in said
    as_json = lab.riido("experiment", "report", *ledger, "--json", "--show-sealed").stdout
    assert "marker" not in as_json.replace("start_marker", "")
    assert as_json == lab.riido("experiment", "report", "results", "--json").stdout

    for said in every_output(lab, "private", *ledger, "--show-sealed"):
        assert [word for word in SHOWN if f"marker{word}" not in said] == []
        assert said.index("must not be shared") < said.index("solved 0 of 1 task")
        assert "\\x1b]0;markerStep\\x07" in said and "\x1b" not in said
    assert stat.S_IMODE((lab.folder / "private.html").stat().st_mode) == 0o600
    for said in every_output(lab, "published", "results", "--show-sealed"):
        assert "The candidate of a sealed task stays in the ledger." in said
        assert "steps stay in the ledger" in said and "markerCandidate" not in said


def test_a_terminal_gets_short_tables_and_a_pipe_every_row(tmp_path):
    support.git(tmp_path, "init", "-q")
    synthetic.write_plan(tmp_path / "plan", synthetic.make_plan(25))
    report = ["experiment", "report", "plan", "--ledger", "ledger"]
    assert "\n50    task-24 " in support.riido(*report, cwd=tmp_path, expect=0).stdout
    ours, theirs = pty.openpty()
    env = os.environ | {"PYTHONPATH": str(support.ROOT)}
    with subprocess.Popen([sys.executable, "-m", "riido", *report], cwd=tmp_path, env=env, stdout=theirs):
        os.close(theirs)
        shown = b""
        while b"Review for training" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert b"\n40 " in shown and b"\n41 " not in shown and b"[10 more cut;" in shown


def steps_of(task, adapter, script):
    outcome = ending_of(task, runner_of(adapter, script)).outcome
    return read_steps(adapter, outcome.stdout, b"")


@pytest.fixture
def _pinned_programs(monkeypatch):
    monkeypatch.setenv("PATH", f"{support.ROOT}/.cache/agents/bin:{os.environ['PATH']}")


QUOTED = """printf '%s\\n' "it's $((1 + 1))" '\\ `!'; exit 3"""


@pytest.mark.usefixtures("_pinned_programs")
def test_the_steps_of_the_real_codex(locked_task):
    add = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch\nEOF"
    unknown_model, *steps = steps_of(locked_task, "codex", [{"run": QUOTED}, {"run": add}, {}])
    assert unknown_model.kind == "error"
    assert steps == [
        Step("command", QUOTED, "it's 2\n\\ `!\n", "exit 3"),
        Step("edit", "/workspace/a.txt (add)"),
        Step("message", text="."),
    ]


@pytest.mark.usefixtures("_pinned_programs")
def test_the_steps_of_the_real_claude_code(locked_task):
    file = {"file_path": "/workspace/a.txt"}
    script = [
        {"run": QUOTED},
        {"tool": "Write", "arguments": file | {"content": "one\ntwo\n"}},
        {"tool": "Edit", "arguments": file | {"old_string": "two", "new_string": "three"}},
        {"tool": "Read", "arguments": {"file_path": "/workspace/doc.go"}},
        {"error": 500},
    ]
    *steps, outage = steps_of(locked_task, "claude", script)
    assert steps == [
        Step("command", QUOTED, "it's 2\n\\ `!", "exit 3"),
        Step("edit", "/workspace/a.txt", "+one\n+two\n"),
        Step("edit", "/workspace/a.txt", "-two\n+three\n"),
        Step("tool", "Read /workspace/doc.go", "1\tpackage twice\n2\t"),
    ]
    assert outage.kind == "error" and outage.text.startswith("API Error: 500")
