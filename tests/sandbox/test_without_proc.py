"""Where a sandbox gets no /proc, a verdict or a lock is the same as elsewhere, or there is none."""

import json
import shutil

import pytest

from riido.task.lock import LOCK_FILE
from riido.verify.locking.locker import lock
from tests.samples import CONTRACT, RIGHT, WRONG, body, go, make_task, patch
from tests.sandbox import containers
from tests.support import commit

VERIFY = """
import json, signal, sys
from pathlib import Path
from riido.api import Verifier
from riido.core.system import ownership
# As the command line does, so that an ignored signal reaches the driver, which then starts again.
ownership.claim()
signal.signal(signal.SIGHUP, signal.SIG_IGN)
verifier = Verifier(Path(sys.argv[1]))
for text in sys.argv[2:]:
    verdict = verifier.verify(text.encode())
    print(json.dumps([verdict.reason, verdict.cause, " ".join(map(str, verdict.diagnostics))]))
"""
SHELL = "import sys\nfrom tests.sandbox.test_sandbox import shell\nprint(shell(sys.argv[1]).stdout.decode())"


def verdicts(task, *candidates):
    patches = (patch(edits).decode() for edits in candidates)
    found = [json.loads(line) for line in containers.printed(VERIFY, task, *patches).splitlines()]
    for _, cause, said in found:
        assert ("unmask=ALL" in said) == (cause == "environment"), said
    return [reason for reason, _, _ in found]


def task_with_test(folder, statement, *imports):
    test = go(f"func TestMore(t *testing.T) {{\n{statement}\n}}", "testing", *imports)
    return make_task(folder / "task", contract=CONTRACT | {"more_test.go": test})


def test_a_job_sees_no_proc_and_resolves_the_name_that_it_has():
    script = "ls /proc || echo none; id -u; getent hosts $HOSTNAME; unshare --user true || echo refused"
    seen = containers.printed(SHELL, script).split()
    assert seen == ["none", "65534", "127.0.0.1", "localhost", "sandbox", containers.HOST_NAME, "refused"]


def test_with_only_the_name_refused_a_job_has_its_own_proc():
    assert containers.printed(SHELL, "echo /proc/[0-9]*", covers_proc=False).split() == ["/proc/1", "/proc/2"]


def test_an_honest_candidate_is_not_rejected_and_printing_excuses_nothing(twice):
    honest = body(
        "path, _ := os.Executable()",
        "name, _ := os.Hostname()",
        'if path != os.Args[0] || name != "sandbox" || os.WriteFile("/dev/stderr", nil, 0) != nil {',
        "\treturn -1",
        "}",
        imports=["os"],
    )
    complaint = 'println("readlink /proc/self/exe: no such file or directory (no_proc)")'
    pretending = body("os.Executable()", complaint, imports=["os"], result="3 * n")
    reading = body(
        'text, _ := os.ReadFile("/proc/self/stat")', imports=["os"], result="min(len(text), 2) * n"
    )
    linking = body('text, _ := os.Readlink("/proc/self/cwd")', imports=["os"], result="min(len(text), 2) * n")
    found = verdicts(twice.folder, honest, pretending, reading, linking)
    assert found == ["tests_passed", "tests_failed", "no_proc", "no_proc"]


@pytest.mark.parametrize(
    ("statement", "imports", "reasons"),
    [
        # The lock knows of this need.
        ("if _, err := os.ReadFile(os.Args[0]); err != nil { t.Fatal(err) }", ["os"], ["no_proc", "no_proc"]),
        # This test passes without /proc, and checks nothing.
        (
            'if _, err := os.Stat("/proc/self"); err == nil && Double(5) != 10 { t.Fail() }',
            ["os"],
            ["no_proc"] * 2,
        ),
        # The driver sees neither of these look. The source of the first gives it away.
        ('exec.Command("cat", "/proc/self/stat").Run()', ["os/exec"], ["no_proc", "no_proc"]),
        (
            'if exec.Command("cat", "/pr" + "oc/self/stat").Run() != nil { t.Fail() }',
            ["os/exec"],
            ["reference_fails", "reference_fails"],
        ),
    ],
)
def test_tests_that_need_proc_get_neither_a_verdict_nor_a_lock(tmp_path, statement, imports, reasons):
    task = task_with_test(tmp_path, statement, *imports)
    refused = containers.python("-m", "riido", "task", "lock", task)
    assert refused.returncode == 3 and "no_proc" in refused.stderr and "unmask=ALL" in refused.stderr
    assert not (task / LOCK_FILE).exists()
    lock(task, runs=1, compare_paths=False)
    assert verdicts(task, RIGHT, WRONG) == reasons


def test_any_other_task_gets_the_same_lock(twice, tmp_path):
    copy = shutil.copytree(twice.folder, tmp_path / "twice", ignore=shutil.ignore_patterns(LOCK_FILE))
    assert containers.python("-m", "riido", "task", "lock", copy).returncode == 0
    assert (copy / LOCK_FILE).read_bytes() == (twice.folder / LOCK_FILE).read_bytes()


def test_a_plans_command_can_run_go_there_and_one_that_fails_could_not_run(tmp_path):
    plan = "- [ ] T1 Go works\n  verify: go env GOROOT\n- [ ] T2 Bash works\n  verify: cat <(echo)\n"
    commit(tmp_path, {"PLAN.md": plan})
    code = (
        "import os, sys\nfrom riido.cli.main import main\nos.chdir(sys.argv[1])\nmain(['adopt', 'PLAN.md'])"
    )
    shown = containers.printed(code, tmp_path)
    assert "verify passes" in shown and "T2: verify could not run" in shown and "unmask=ALL" in shown


def test_an_agent_with_a_sandbox_of_its_own_is_refused_there():
    code = """
from pathlib import Path
from riido.experiments.agents import launching, view, workspace
from riido.experiments.plan.manifest import Agent
from riido.experiments.plan.profile import Profile, ScriptedReply
profile = Profile(adapter="codex", model="none", timeout_seconds=9, script=[ScriptedReply()])
hidden = view.HiddenFolders(frozenset(), Path.cwd())
with workspace.empty() as empty:
    launching.AgentRunner(Agent(profile=profile, program=""), {}, hidden).prepare(empty, b"")
"""
    assert "needs /proc, which a sandbox cannot have here (no_proc)" in containers.python("-c", code).stderr
