"""A fault of the machine gives the right verdict, or an unknown with the cause `environment`."""

import json
import os
import subprocess
import sys

import pytest

from riido.api import lock_task
from riido.core import cache
from riido.verify.locking.locker import lock
from tests.damage import empty, zero
from tests.samples import CONTRACT, RIGHT, WRONG, double, go, loose, loose_task, make_task, patch
from tests.support import ROOT, riido_json, write

TABLE_TEST = """
func TestTable(t *testing.T) {
	table, _ := os.ReadFile("testdata/table")
	for i := 0; i+1 < len(table); i += 2 {
		if Double(int(table[i])) != int(table[i+1]) {
			t.Fail()
		}
	}
}
"""
# Children are forked at every stage of other threads' verdicts, and live until all of those have ended.
FORKING = """
import faulthandler, os, sys, threading, time
from riido.api import Verifier

verifier, statuses = Verifier(sys.argv[1]), []
reference = verifier.task.reference

def verify():
    statuses.extend(verifier.verify(reference).status for _ in range(2))

threads = [threading.Thread(target=verify) for _ in range(3)]
for thread in threads:
    thread.start()
(release, keep), children = os.pipe(), []
while any(thread.is_alive() for thread in threads) and len(children) < 40:
    if (child := os.fork()) == 0:
        os.close(keep)
        os.read(release, 1)
        if len(children) in (0, 5, 20):
            faulthandler.dump_traceback_later(100, exit=True)
            sys.exit(verifier.verify(reference).status != "accepted")
        os._exit(0)
    children.append(child)
    time.sleep(0.002 * len(children))
for thread in threads:
    thread.join()
os.close(keep)
failures = sum(os.waitpid(child, 0)[1] for child in children)
print(failures, *statuses, verifier.verify(reference).status)
"""


def under(ulimit, *args):
    argv = [
        "bash",
        "-c",
        f'ulimit {ulimit} && exec "$@"',
        "-",
        sys.executable,
        "-m",
        "riido",
        *args,
        "--json",
    ]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("ulimit", ["-v 500000", "-d 60000", "-f 1000", "-u 8", "-n 24", "-s 256"])
def test_a_low_hard_limit_never_fails_the_reference(twice, ulimit):
    code, verdict = under(ulimit, "verify", twice.folder, twice.folder / "reference.patch")
    if verdict["status"] != "accepted":
        assert (code, verdict["reason"], verdict["cause"]) == (3, "resource_limit", "environment")
        assert "ulimit" in verdict["diagnostics"][0]["message"]


def test_a_low_hard_limit_is_found_where_other_tests_may_fail(tmp_path):
    opens = 'for i := 0; i < 500; i++ { if _, err := os.Open("/dev/null"); err != nil { t.Fatal(err) } }'
    contract = CONTRACT | {"many_test.go": loose(f"func TestMany(t *testing.T) {{ {opens} }}")}
    task = lock_task(
        loose_task(tmp_path / "task", 'required_tests = ["TestMany", "TestDouble"]', contract=contract)
    )
    code, verdict = under("-n 256", "verify", task.folder, task.folder / "reference.patch")
    assert (code, verdict["reason"]) == (3, "resource_limit")


def test_low_soft_limits_change_no_verdict(twice, tmp_path):
    write(tmp_path, {"right": patch(RIGHT), "wrong": patch(WRONG)})
    for name, code in ("right", 0), ("wrong", 1):
        assert under("-S -v 500000 -s 512 -t 20", "verify", twice.folder, tmp_path / name)[0] == code


def test_a_batch_runs_no_more_than_its_descriptors_allow(twice, tmp_path):
    patches = [patch({"twice.go": double(f"_ = {number}")}).decode() for number in range(12)]
    rows = [{"instance_id": twice.id, "model_patch": each} for each in patches]
    write(tmp_path, {"rows": json.dumps(rows)})
    options = ["--tasks", twice.folder.parent, "--out", tmp_path / "out", "--jobs", "128"]
    code, summary = under("-n 128", "batch", tmp_path / "rows", *options)
    assert (code, summary["accepted"]) == (0, 12)


def test_a_fork_blocks_no_verdict_and_the_child_can_verify(twice):
    argv = [sys.executable, "-W", "ignore", "-c", FORKING, twice.folder]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (done.stdout.split(), done.stderr) == (["0", *["accepted"] * 7], "")


@pytest.mark.parametrize("damage", [empty, zero])
def test_damaged_test_data_accepts_no_wrong_patch(tmp_path, damage):
    # No other task has this table, so no other test meets the damage.
    table = bytes(value for number in os.urandom(16) for value in (number // 4 + 1, 2 * (number // 4 + 1)))
    contract = {"table_test.go": go(TABLE_TEST, "os", "testing"), "testdata/table": table}
    task = lock(make_task(tmp_path / "table", contract=contract))
    write(tmp_path, {"wrong": patch(WRONG)})
    kept = [path for path in cache.root().glob("tasks/*/*/testdata/table") if path.read_bytes() == table]
    assert kept
    for path in kept:
        damage(path)
    assert riido_json("verify", task.folder, tmp_path / "wrong")["reason"] == "tests_failed"
