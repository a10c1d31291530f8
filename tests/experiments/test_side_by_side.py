"""Several slots at a time, through the command line."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
from contextlib import suppress

import pytest

from riido.core import cache
from tests import support
from tests.experiments.conftest import SOLVE, shell
from tests.experiments.controllers import counts, running, start, wait_until, wake


def reporting(**said):
    return f"echo {shlex.quote(json.dumps({'schema': 'riido.agent-report/1', **said}))}"


OUTAGE = shell(f"{reporting(error='service_error')}; exit 1")
USAGE = reporting(usage={"input_tokens": 500_000, "output_tokens": 50_000})
# With these, that usage costs a dollar.
PRICES = {"input": 1, "output": 10}


def wait_for_line(controller, words):
    assert any(words in line for line in controller.stderr)


def most_open(lab):
    opened = most = 0
    for entry in lab.entries("reserved", "finished"):
        opened += 1 if entry["type"] == "reserved" else -1
        most = max(most, opened)
    return most


def test_slots_are_reserved_in_order_and_verified_while_others_wait(lab, marker):
    profiles = {"waits": shell(f"sleep {marker}; {SOLVE}"), "quick": shell(SOLVE)}
    lab.freeze(profiles, ["waits"] * 8 + ["quick"] * 3, concurrency=9)
    with start(lab) as controller:
        wait_for_line(controller, b"slot 11 is accepted")
        assert counts(lab.on_plan("status")) == (11, 11, 3, 0, False)
        outcomes = [row["outcome"] for row in lab.on_plan("report")["slots"]]
        assert outcomes == ["unknown"] * 8 + ["accepted"] * 3
        wait_until(lambda: len(running(marker)) == 8)
        wake(marker)
        assert counts(json.loads(controller.communicate()[0])) == (11, 11, 11, 0, False)
    assert [entry["slot"] for entry in lab.entries("reserved")] == [*range(1, 12)]
    assert most_open(lab) == 9
    assert {receipt["verdict"]["status"] for receipt in lab.receipts()} == {"accepted"}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_one_signal_pauses_and_a_second_interrupts_the_attempts_in_hand(lab, marker, stop):
    lab.freeze({"waits": shell(f"echo begun; sleep {marker}; true")}, ["waits"] * 7, concurrency=3)
    for signals, spent in (1, 3), (2, 6):
        with start(lab) as controller:
            wait_until(lambda: len(running(marker)) == 3)
            os.killpg(controller.pid, stop)
            wait_for_line(controller, b"pausing")
            if signals == 1:
                wake(marker)
            else:
                os.killpg(controller.pid, stop)
            assert counts(json.loads(controller.communicate()[0])) == (spent, spent, spent, 0, False)
        assert controller.returncode == 0
    assert [receipt["process"] for receipt in lab.receipts()] == ["completed"] * 3 + ["interrupted"] * 3
    assert lab.kept(6, "stdout") == b"begun\n"
    assert not running(marker)
    reason = {signal.SIGTERM: "sigterm", signal.SIGINT: "ctrl_c"}[stop]
    assert [entry["reason"] for entry in lab.entries("paused")] == [reason] * 2


def descendants(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    return [each for child in map(int, found) for each in (child, *descendants(child))]


@pytest.mark.parametrize("reaches_sandboxes", [True, False])
def test_a_shutdown_rejects_no_attempt_and_leaves_a_ledger_that_resumes(lab, marker, reaches_sandboxes):
    lab.freeze(
        {"waits": shell(f"sleep {marker}"), "quick": shell(SOLVE)}, ["waits"] * 3 + ["quick"], concurrency=3
    )
    with start(lab) as controller:
        wait_until(lambda: len(running(marker)) == 3)
        agents = [int(path.parent.name) for path in running(marker)]
        for pid in controller.pid, *(descendants(controller.pid) if reaches_sandboxes else agents):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        controller.communicate()
    assert counts(lab.on_plan("run", expect=0)) == (4, 4, 4, 0, False)
    outcomes = [row["outcome"] for row in lab.on_plan("report")["slots"]]
    assert outcomes == ["unknown"] * 3 + ["accepted"]


def test_a_program_that_cannot_start_costs_its_slot_and_not_the_ledger(lab):
    # The kernel takes no argument that is as long as this.
    profiles = {"broken": {"command": ["/bin/sh", "-c", "x" * 200_000]}, "quick": shell(SOLVE)}
    lab.freeze(profiles, ["broken", "quick"])
    assert lab.refusal("run", expect=3) == "sandbox_broken"
    assert b"too long" in lab.kept(1, "stderr")
    assert counts(lab.on_plan("run", expect=0)) == (2, 2, 2, 0, False)


def test_a_kill_loses_the_open_slots_alone_and_a_new_plan_takes_the_rest(lab, marker):
    profiles = {"waits": shell(f"sleep {marker}"), "quick": shell(SOLVE)}
    lab.freeze(profiles, ["waits", "quick", "waits", "waits", "quick"], concurrency=3)
    with start(lab) as controller:
        wait_until(lambda: len(running(marker)) == 3)
        controller.kill()
    wait_until(lambda: not running(marker))
    status = lab.on_plan("status")
    assert counts(status) == (4, 4, 1, 3, True)
    assert "slots 1, 3, 4" in status["stop_reason"]
    assert lab.refusal("run") == "ledger_stopped"
    lab.riido("experiment", "plan", "trial.toml", "--out", "rest", "--after", "plan", "--ledger", "ledger")
    support.commit(lab.folder, {})
    lab.riido("experiment", "run", "rest", "--ledger", "second", expect=0)
    lab.riido("experiment", "publish", "rest", "--ledger", "second", "--out", "results", expect=0)
    outcomes = [row["outcome"] for row in lab.json("experiment", "report", "results")["slots"]]
    assert outcomes == ["unknown", "accepted", "unknown", "unknown", "accepted"]
    lab.riido("replay", "results", expect=0)


def test_a_run_goes_on_after_a_service_error_and_pauses_after_several_in_a_row(lab):
    lab.freeze({"out": OUTAGE, "fine": shell(SOLVE)}, ["out", "fine"] * 4)
    done = lab.riido(
        "experiment", "run", "plan", "--ledger", "ledger", "--service-waits", "0.1,0.2", expect=3
    )
    assert re.findall(r"waits (\S+) s", done.stderr) == ["0.1", "0.2"]
    assert "service_error" in done.stderr.splitlines()[-2]
    assert [receipt["process"] for receipt in lab.receipts()] == ["service_error", "completed"] * 2 + [
        "service_error"
    ]
    assert counts(lab.on_plan("run", expect=0)) == (8, 8, 8, 0, False)


def test_a_cap_on_the_estimate_stops_new_reservations_also_across_a_continuation(lab):
    profiles = {"paid": shell(USAGE, model="m", prices=PRICES)}
    lab.freeze(profiles, ["paid"] * 6, max_usd=2.5)
    done = lab.riido("experiment", "run", "plan", "--ledger", "ledger", expect=0)
    assert "reached the cap of $2.50" in done.stderr
    assert "estimated cost $1.00" in done.stderr
    assert [receipt["estimated_usd"] for receipt in lab.receipts()] == [1, 1, 1]
    assert lab.refusal("run") == "cost_cap"

    lab.on_plan("stop")
    file = lab.write(profiles, ["paid"] * 6, max_usd=4, concurrency=3)
    lab.riido("experiment", "plan", file, "--out", "rest", "--after", "plan", "--ledger", "ledger", expect=0)
    support.commit(lab.folder, {})
    assert lab.json("experiment", "run", "rest", "--ledger", "second", expect=0)["reservations"] == 1


def test_a_cap_needs_a_price_and_usage(lab):
    file = lab.write({"paid": shell(USAGE, model="unheard-of")}, max_usd=5)
    assert lab.json("experiment", "plan", file, "--out", "plan", expect=2)["error"]["code"] == "no_price"
    lab.freeze({"silent": shell("true", model="gpt-5")}, ["silent"] * 2, max_usd=5)
    assert lab.refusal("run", expect=3) == "cost_unknown"
    assert ["estimated_usd" in receipt for receipt in lab.receipts()] == [False]


def test_a_terminal_shows_the_time_left_and_losing_it_only_pauses(lab, marker):
    lab.freeze({"quick": shell(SOLVE), "waits": shell(f"sleep {marker}")}, ["quick", "waits", "quick"])
    ours, theirs = pty.openpty()
    with start(lab, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "120"}) as controller:
        os.close(theirs)
        shown = b""
        while not re.search(rb"1/3 slots ended, about \d+ s left, 1 running, 1 accepted", shown):
            shown += os.read(ours, 4096)
        wait_until(lambda: running(marker))
        os.close(ours)
        controller.send_signal(signal.SIGHUP)
        wake(marker)
        controller.communicate()
    assert counts(lab.on_plan("status")) == (2, 2, 2, 0, False)
    assert [entry["reason"] for entry in lab.entries("paused")] == ["hangup"]


def test_an_attempt_starts_with_the_library_compiled_and_nothing_of_the_answer(lab):
    compiled = "go vet -x 2>&1 | grep -cE '/(compile|vet) '; go build -x testing 2>&1 | grep -c /compile"
    look = f"grep -rlsa -e TestTwice -e 'twice.Twice' $(go env GOCACHE)/ /riido {cache.root()} | wc -l"
    profiles = {"solver": shell(f"{SOLVE}; go vet"), "looker": shell(f"{compiled}; {look}")}
    lab.freeze(profiles)
    lab.on_plan("run", expect=0)
    assert lab.kept(2, "stdout").split() == [b"0", b"0", b"0"]
