"""The real Codex and Claude Code, each with a dummy key, a new home and a private network."""

import json
import os
import re
import subprocess
import sys

import pytest
import tomli_w

from riido import sandbox
from riido.core import cache, files, records
from riido.experiments import planning
from riido.experiments.agents import probe, programs, scripted
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.agents.view import HiddenFolders
from riido.experiments.ledger import rules
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan.manifest import Agent
from riido.experiments.plan.profile import Profile
from riido.experiments.run import attempt
from riido.experiments.run.interrupts import Interrupts
from riido.experiments.run.judging import Judge
from riido.golang.toolchain import releases
from riido.sandbox import installation
from tests import support
from tests.experiments.conftest import SOLVE
from tests.experiments.controllers import running, start, wait_until, wake
from tests.experiments.synthetic import GATES

pytestmark = pytest.mark.parametrize("adapter", ["codex", "claude"])
LOOK = "env; cat /settings/auth.json /settings/.credentials.json; cat /proc/[0-9]*/environ"


@pytest.fixture(autouse=True)
def pinned_programs(monkeypatch):
    """`.ci/agents` installs them here. Under Nix they are on PATH already."""
    monkeypatch.setenv("PATH", f"{support.ROOT}/.cache/agents/bin:{os.environ['PATH']}")


def runner_of(adapter, script, **settings):
    profile = Profile(adapter=adapter, model="asked", script=script, **settings)
    return AgentRunner(
        Agent(profile=profile, program=programs.pin(profile)), {}, HiddenFolders(frozenset(), support.ROOT)
    )


def ending_of(task, runner):
    with workspaces.opened(task) as workspace:
        return runner.run(workspace, runner.prepare(workspace, task.prompt))


def test_it_edits_a_workspace_that_is_verified_and_an_outage_pauses(lab, adapter):
    scripts = {"works": [{"run": f"{SOLVE} && go build ./... && echo built$?"}, {}], "out": [{"error": 500}]}
    profiles = {
        name: {"adapter": adapter, "model": "asked", "effort": "low", "script": s}
        for name, s in scripts.items()
    }
    lab.freeze(profiles, ["works", "out", "works"])
    assert lab.refusal("run", "--service-waits", "none", expect=3) == "service_error"
    works, out = lab.receipts()
    assert (works["process"], works["verdict"]["status"], works["control"]) == ("completed", "accepted", True)
    assert b"built0" in lab.kept(1, "stdout")
    # Two replies, counted alike whichever way the program reports cached tokens.
    usage = {"input_tokens": 300, "cached_input_tokens": 80, "cache_write_tokens": 20, "output_tokens": 14}
    assert works["usage"] == usage
    assert works["served_model"] == {"codex": None, "claude": scripted.MODEL}[adapter]
    assert (out["process"], out["usage"], out["requested_model"]) == ("service_error", None, "asked")


def test_with_a_service_of_its_own_the_key_reaches_no_command_or_record(lab, adapter):
    """The path of a real run: riido shares its network, here a private one that holds only the service."""
    address = f"http://127.0.0.1:{scripted.PORT}"
    if adapter == "codex":
        address += "/v1"
    lab.freeze({"real": {"adapter": adapter, "model": "asked", "base_url": address, "control": True}})
    connect = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{scripted.PORT}' && echo online"
    replies = [{"run": f"({LOOK}; {connect}) 2>&1 | tr '\\0' ' ' > seen.txt; {SOLVE}"}, {}]
    home = support.write(lab.folder.parent / "home", {"replies.json": json.dumps(replies)})
    kept = {"PATH": os.environ["PATH"]}
    places = {
        "HOME": str(home),
        "RIIDO_CACHE": str(cache.root()),
        "RIIDO_GOROOTS": str(releases.find().root),
    }
    env = kept | places | lab.env | dict.fromkeys(("CODEX_API_KEY", "ANTHROPIC_API_KEY"), "dummy-7c1e55d0")
    private = [installation.program(), "--dev-bind", "/", "/", "--unshare-net"]
    service = [sys.executable, "-I", scripted.__file__, home / "replies.json"]
    run = [sys.executable, "-m", "riido", "experiment", "run", "plan", "--ledger", "ledger"]
    done = subprocess.run([*private, *service, *run], cwd=lab.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [receipt] = lab.receipts()
    assert (receipt["verdict"]["status"], receipt["secret_removed"]) == ("accepted", False)
    seen = lab.kept(1, "candidate.patch")
    assert b"GOPROXY=off" in seen and b"online" not in seen
    assert not any(b"dummy-7c1e55d0" in data for data in files.read_tree(lab.folder).values())


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ([{"usage": False}], "completed"),
        ([{"run": "true", "usage": False}, {}], "completed"),
        ([{"run": "true"}, {"error": 401}], "auth_error"),
    ],
    ids=["no usage", "partial usage", "refused key"],
)
def test_usage_that_is_not_whole_is_null(locked_task, adapter, script, status):
    ending = ending_of(locked_task, runner_of(adapter, script))
    assert (ending.status, ending.usage) == (status, None)


def test_a_timeout_is_a_timeout(locked_task, adapter):
    ending = ending_of(locked_task, runner_of(adapter, [{"run": "sleep 600"}], timeout_seconds=1.5))
    assert (ending.status, ending.usage, ending.outcome.exit_code) == ("timeout", None, None)


def test_its_own_file_tools_cannot_read_the_key(locked_task, adapter):
    login = {"codex": "/settings/auth.json", "claude": "/settings/.credentials.json"}[adapter]
    script = [{"run": f"ln -s {login} login.txt; ln -s /proc/self/environ environ.txt; {LOOK}"}]
    if adapter == "claude":
        paths = (
            login,
            "/proc/self/environ",
            "/workspace/login.txt",
            "/workspace/environ.txt",
            "/workspace/go.mod",
        )
        script += [{"tool": "Read", "arguments": {"file_path": path}} for path in paths]
    ending = ending_of(locked_task, runner_of(adapter, [*script, {}]))
    assert ending.status == "completed"
    assert (b"example.com/twice" in ending.outcome.stdout) == (adapter == "claude")
    assert b"[secret removed]" not in ending.outcome.stdout


def test_a_broken_inner_sandbox_is_found_by_the_probe_and_recorded(
    locked_task, adapter, tmp_path, monkeypatch
):
    runner = runner_of(adapter, [{"run": SOLVE}, {}])
    run_job = sandbox.run
    # As on a machine that allows one level of user namespaces and no more.
    monkeypatch.setattr(sandbox, "run", lambda job: run_job(job._replace(nested=False)))
    assert "could not run a command" in probe.fault(runner, locked_task)
    experiment = {"schema": "riido.experiment/1", "id": "broken", "tasks": [str(locked_task.folder)]}
    experiment["profiles"] = {"only": records.plain(runner.profile)}
    (tmp_path / "broken.toml").write_text(tomli_w.dumps(experiment))
    plan = planning.plan(tmp_path / "broken.toml", tmp_path / "plan")
    with ExperimentLedger(tmp_path / "ledger", plan, tmp_path / "claim").controlled() as ledger:
        ledger.append(GATES)
        ready = attempt.make_ready(ledger.state.bindings[0], locked_task, runner)
        ledger.append(rules.Reserved(slot=1, binding=ready.binding))
        receipt = attempt.spend(ledger, 1, ready, Judge(), Interrupts())
        ready.close()
    assert (receipt.process, receipt.outcome, receipt.trouble) == (
        "sandbox_broken",
        "unknown",
        "sandbox_broken",
    )


@pytest.mark.slow
def test_eight_run_at_a_time_and_none_sees_another(lab, adapter, marker):
    """Each leaves its name wherever it can write. When all eight have, each looks for the others."""

    def profile(number):
        places = "/workspace /tmp /var/tmp /dev/shm $HOME $(go env GOCACHE)"
        leave = f"for place in {places}; do echo mine > $place/attempt-{number}; done"
        search = "find / -regex '/\\(proc\\|usr\\|goroot\\)' -prune -o -name 'attempt-?' -print"
        look = f"({search}; cat /proc/[0-9]*/cmdline | tr '\\0' ' ') 2>/dev/null | grep -o 'attempt-[0-9]'"
        command = f"{leave}; sleep {marker}; {look} | sort -u > seen.txt; {SOLVE}"
        # The programs stop waiting for a command after a while, so a second waits for the first.
        waits = [{"run": "until [ -e twice.go ]; do sleep 0.2; done"}] * 3
        return {"adapter": adapter, "model": "asked", "script": [{"run": command}, *waits, {}]}

    lab.freeze({f"p{number}": profile(number) for number in range(8)}, concurrency=8)
    with start(lab) as controller:
        wait_until(lambda: len(running(marker)) == 8)
        wake(marker)
        controller.communicate()
    for number, receipt in enumerate(lab.receipts()):
        assert (receipt["process"], receipt["verdict"]["status"]) == ("completed", "accepted")
        seen = re.findall(rb"^\+(attempt-\d)$", lab.kept(number + 1, "candidate.patch"), re.MULTILINE)
        assert seen == [b"attempt-%d" % number]
    assert number == 7
