"""Whole experiments with the command adapter, through the command line."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from riido.core import cache, files
from riido.core.digests import sha256
from riido.core.records import seals
from riido.replay import experiments as replaying
from riido.replay.piece import Piece, ReplayMismatch
from tests import support
from tests.experiments.conftest import PROMPT, SOLVE, shell
from tests.experiments.controllers import counts, running, start, wait_until

SECRET = "dummy-4f9a1c77e2"


def test_from_plan_to_replay_with_a_pause(lab):
    said = {
        "schema": "riido.agent-report/1",
        "served_model": "m-1",
        "usage": {"input_tokens": 9, "output_tokens": 2},
    }
    solver = shell(f"cat > prompt.txt; {SOLVE}; echo {shlex.quote(json.dumps(said))}; exit 7", model="m")
    router = shell("""test $(wc -c) -gt 9 && echo '{"prediction": "idle", "truncated": true}'""")
    file = lab.write(
        {"solver": solver, "idle": shell("ls -A; echo no")}, router=router, statements={"ci": "Run 7."}
    )
    lab.riido("experiment", "plan", file, "--out", "plan")
    assert lab.refusal("run") == "plan_not_frozen"
    assert not (lab.folder / "ledger").exists()
    lab.riido("freeze", "plan")
    assert counts(lab.on_plan("run", "--slots", 1)) == (1, 1, 1, 0, False)
    assert (
        lab.json("experiment", "run", "plan", "--ledger", "other", expect=2)["error"]["code"]
        == "second_ledger"
    )
    assert counts(lab.on_plan("run")) == counts(lab.on_plan("status")) == (2, 2, 2, 0, False)
    assert lab.refusal("run") == "budget_spent"

    report = lab.on_plan("report", "--markdown", "report.md")
    first, second = (row["receipt"] for row in report["slots"])
    assert (first["process"], first["exit_code"], first["verdict"]["status"]) == ("failed", 7, "accepted")
    assert (first["requested_model"], first["served_model"], first["control"]) == ("m", "m-1", False)
    assert (second["process"], second["verdict"]["status"], second["usage"]) == (
        "completed",
        "rejected",
        None,
    )
    assert (first["usage"]["input_tokens"], first["usage"]["cached_input_tokens"]) == (9, None)
    assert PROMPT.replace(b"\n", b"\n+") in lab.kept(1, "candidate.patch")
    assert lab.kept(2, "stdout").split() == [b".git", b"doc.go", b"go.mod", b"no"]
    routing = {"task": "twice", "state": "predicted", "prediction": "idle", "truncated": True}
    assert report["routings"] == [routing | {"prompt": sha256(PROMPT), "prompt_bytes": len(PROMPT)}]
    text = (lab.folder / "report.md").read_text()
    for words in "idle (control)", "after slot 1", "maintainer: Run 7.", "Review of the source | absent":
        assert words in text

    lab.on_plan("publish", "--out", "evidence/trial")
    published = files.read_tree(lab.folder / "evidence/trial")
    assert not any(bytes(lab.folder.parent) in data for data in published.values())
    support.commit(lab.folder, {})
    clone = lab._replace(folder=lab.folder.with_name("clone"))
    support.git(
        lab.folder, "clone", "--depth=1", "-c", "core.autocrlf=true", lab.folder.as_uri(), clone.folder
    )
    assert clone.refusal("run") == "second_ledger"
    shutil.rmtree(clone.folder / "tasks")
    clone.riido("replay")
    assert clone.json("experiment", "report", "evidence/trial") == report

    published["results.json"] = published["results.json"].replace(
        b'"status": "rejected"', b'"status": "accepted"'
    )
    seals.write_sealed(lab.folder / "forged", published)
    with pytest.raises(ReplayMismatch, match="slot 2: status"):
        replaying.replay(Piece(lab.folder / "forged", ()), None)


def test_an_agent_sees_no_answer_and_leaves_no_process_or_secret(lab, marker):
    tools = support.write(lab.folder.parent / "tools", {"mine.txt": "shown\n"})
    tools.chmod(0o755)
    lab = lab._replace(folder=lab.folder.rename(tools / "repo"))
    look = f"cat {tools}/mine.txt; find {tools}/repo {cache.root()} -mindepth 1; env; grep -c : /proc/net/dev"
    leave = f"setsid sleep {marker} & echo $KEY | tee key.txt; printf '\\0%s' $KEY > key.bin; {SOLVE}"
    lab.freeze(
        {
            "looker": shell(look, readable=[str(tools)]),
            "leaver": shell(leave, secrets=["KEY"]),
            "slow": shell(f"sleep {marker}", timeout_seconds=0.5),
        }
    )
    assert lab.refusal("run") == "no_credentials"
    lab.on_plan("run", env={"KEY": SECRET})
    shown, *variables, interfaces = lab.kept(1, "stdout").decode().splitlines()
    assert (shown, interfaces) == ("shown", "1")
    assert all(re.match(r"\w+=", line) and not line.startswith("KEY") for line in variables)
    _, leaver, slow = lab.receipts()
    assert (leaver["verdict"]["status"], leaver["secret_removed"], leaver["surviving_processes"]) == (
        "accepted",
        True,
        0,
    )
    assert (slow["process"], slow["exit_code"], slow["usage"]) == ("timeout", None, None)
    assert not running(marker)
    support.git(lab.folder, "apply", "ledger/attempts/2/candidate.patch")
    assert (lab.folder / "key.bin").read_bytes() == b"\0[secret removed]"
    assert not any(SECRET.encode() in data for data in files.read_tree(lab.folder).values())


def test_the_log_shows_no_secret_and_no_argument_of_an_agent(lab):
    lab.freeze({"talker": shell(f'echo "$KEY" >&2; test "$KEY" = {SECRET}', secrets=["KEY"])})
    log = lab.riido("experiment", "run", "plan", "--ledger", "ledger", "-v", env={"KEY": SECRET}).stderr
    assert lab.receipts()[0]["exit_code"] == 0
    assert re.search(r"\] sandbox: \S+ \.\.\.\n", log)
    assert SECRET not in log


def test_a_kill_stops_it_for_good_and_a_new_manifest_takes_the_rest(lab, marker):
    lab.freeze(
        {"quick": shell("true"), "stuck": shell(f"sleep {marker}", secrets=["KEY"])},
        ["quick", "stuck", "quick"],
    )
    with start(lab, env={"KEY": SECRET}) as controller:
        wait_until(lambda: running(marker))
        assert counts(lab.on_plan("status")) == (2, 2, 1, 0, False)
        assert lab.refusal("run") == "ledger_busy"
        controller.kill()
    wait_until(lambda: not running(marker))
    assert subprocess.run(["grep", "-rqs", SECRET, cache.root() / cache.SCRATCH, lab.folder]).returncode
    assert counts(lab.on_plan("status")) == (2, 2, 1, 1, True)
    assert lab.refusal("run") == "ledger_stopped"

    after = ("--after", "plan", "--ledger", "ledger")
    assert lab.json("experiment", "plan", "trial.toml", "--out", "rest", *after)["slots"] == 1
    support.write(
        lab.folder, {"again.toml": (lab.folder / "trial.toml").read_text().replace('"trial"', '"again"')}
    )
    lab.riido("experiment", "plan", "again.toml", "--out", "again", *after)
    support.commit(lab.folder, {})
    lab.riido("experiment", "run", "rest", "--ledger", "rest-ledger")
    assert (
        "continued already" in lab.riido("experiment", "run", "again", "--ledger", "third", expect=2).stderr
    )
    lab.riido("experiment", "publish", "rest", "--ledger", "rest-ledger", "--out", "evidence/all")
    report = lab.json("experiment", "report", "evidence/all")
    assert [row["outcome"] for row in report["slots"]] == ["rejected", "unknown", "rejected"]
    assert [part["status"]["state"] for part in report["parts"]] == ["stopped", "complete"]
    lab.riido("replay")


def test_ctrl_c_and_an_outage_pause_between_slots(lab, marker):
    outage = shell("""echo '{"schema": "riido.agent-report/1", "error": "service_error"}'; exit 1""")
    lab.freeze(
        {"waits": shell(f"sleep {marker}; {SOLVE}"), "out": outage}, ["waits", "waits", "out", "waits"]
    )
    with start(lab) as controller:
        wait_until(lambda: running(marker))
        os.killpg(controller.pid, signal.SIGINT)
        assert any(b"pausing" in line for line in controller.stderr)
        os.kill(int(running(marker)[0].parent.name), signal.SIGTERM)
        assert counts(json.loads(controller.communicate()[0])) == (1, 1, 1, 0, False)
    with start(lab) as controller:
        wait_until(lambda: running(marker))
        os.killpg(controller.pid, signal.SIGINT)
        assert any(b"pausing" in line for line in controller.stderr)
        os.killpg(controller.pid, signal.SIGINT)
        assert counts(json.loads(controller.communicate()[0])) == (2, 2, 2, 0, False)
    assert lab.refusal("run", "--service-waits", "none", expect=3) == "service_error"
    assert [receipt["process"] for receipt in lab.receipts()] == ["completed", "interrupted", "service_error"]
    assert [row["outcome"] for row in lab.on_plan("report")["slots"]] == [
        "accepted",
        "unknown",
        "unknown",
        "not_run",
    ]
    assert counts(lab.on_plan("stop")) == (3, 3, 3, 0, True)


def test_racing_commands_spend_the_budget_once(lab):
    lab.freeze({"idle": shell("true")}, ["idle"] * 2)
    answers = [json.loads(racer.communicate()[0]) for racer in [start(lab) for _ in range(4)]]
    assert [counts(answer) for answer in answers if "error" not in answer] == [(2, 2, 2, 0, False)]
    assert {answer["error"]["code"] for answer in answers if "error" in answer} <= {
        "ledger_busy",
        "budget_spent",
    }


def test_the_example_in_the_docs_runs_with_no_account(lab):
    block = re.search(r"```sh\n(.*?)```", (support.ROOT / "docs/experiments.md").read_text(), re.DOTALL)[1]
    outputs = [lab.riido(*shlex.split(line, comments=True)[1:]).stdout for line in block.splitlines()]
    report = lab.json("experiment", "report", "mine/results")
    assert [row["outcome"] for row in report["slots"]] == ["accepted", "rejected", "accepted", "accepted"]
    assert [pause["after_slot"] for pause in report["parts"][0]["pauses"]] == [2]
    assert (report["model_attempts"]["records"], report["controls"]["records"]) == (0, 4)
    assert "--ledger mine/ledger\n" in outputs[1]
    assert (lab.folder / "mine/go.mod").read_bytes() == b""
    assert any("nothing here is a model's result" in output for output in outputs)
