"""`riido experiment run` at scale: many attempts at a time, a full ledger, and a resume of 2,400 tasks.

    python -m benchmarks.experiment_run [side-by-side] [resume] [whole]

`whole` is left out by default. It passes the gates of 2,400 tasks and spends all 4,800 slots.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from benchmarks.measure import RIIDO, finish, report
from riido.experiments.ledger import storage
from riido.experiments.plan import plan_files
from riido.experiments.run.gates.remembered import GateNotes
from riido.task import loading
from tests import support
from tests.experiments import many_tasks, synthetic

WAIT, SLOTS, CONCURRENCY = 10, 200, 32
SHIPPED = ("lru-remove-func", "shlex-join", "units-parse-age", "version-bump")
TASKS, TIMED_SLOTS = 2400, 48


class Lab:
    """A repository with one frozen experiment."""

    def __init__(self, folder, code):
        self.folder = folder
        self.env = os.environ | {"PYTHONPATH": str(code)}

    def freeze(self, **described):
        text = tomli_w.dumps({"schema": "riido.experiment/1", "id": "timed", **described})
        support.write(self.folder, {"timed.toml": text})
        self.command("plan", "timed.toml", "--out", "plan").wait()
        support.commit(self.folder, {})
        return plan_files.read(self.folder / "plan")

    def command(self, *args, **options):
        argv = [*RIIDO, "experiment", *args]
        return subprocess.Popen(argv, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, **options)

    def run(self, *args):
        """Returns the wall time and the controller's processor time, at each launch and at the end."""
        started, marks = time.monotonic(), []
        with self.command("run", "plan", "--ledger", "ledger", *args, stderr=subprocess.PIPE) as controller:
            for line in controller.stderr:
                if line.startswith(b"slot "):
                    marks.append((time.monotonic() - started, own_seconds(controller.pid)))
            marks.append((time.monotonic() - started, own_seconds(controller.pid)))
        assert controller.returncode == 0, line
        return marks

    def accepted(self):
        printed, _ = self.command("report", "plan", "--ledger", "ledger", "--json").communicate()
        return sum(row["outcome"] == "accepted" for row in json.loads(printed)["slots"])


def own_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def shell(script, **settings):
    return {"command": ["/bin/sh", "-c", script], **settings}


def side_by_side(folder, code):
    """Each attempt leaves the reference with a line of its own, so that each is built and tested anew."""
    tasks = [loading.load(name) for name in SHIPPED]
    answers = {f"{task.lock.recipe.module}/answer.patch": task.reference for task in tasks}
    support.write(folder, answers)
    own_line = "printf '\\n// %s\\n' $(mktemp -u) >> $(git ls-files -mo '*.go' | head -1)"
    solve = f"sleep {WAIT}; git apply /agent/$(go list -m)/answer.patch; {own_line}"
    profiles = {name: shell(solve, files=[*answers]) for name in "ab"}
    lab = Lab(folder, code)
    repeats = SLOTS // len(profiles) // len(SHIPPED)
    lab.freeze(tasks=SHIPPED, profiles=profiles, repeats=repeats, concurrency=CONCURRENCY)
    marks = lab.run()
    assert lab.accepted() == SLOTS
    (first_launch, _), (whole, own) = marks[0], marks[-1]
    ideal = math.ceil(SLOTS / CONCURRENCY) * WAIT
    detail = f"{whole:.0f} s against {ideal} s; the gates took {first_launch:.0f} s, and Python {own:.0f} s"
    report(f"{SLOTS} slots, {CONCURRENCY} at a time, against the ideal", whole / ideal, detail, at_most=1.5)


def with_many_tasks(folder, code, count, concurrency=1):
    many_tasks.make(folder / "tasks", count, "final")
    support.commit(folder, {})
    lab = Lab(folder, code)
    profiles = {name: shell(many_tasks.SOLVE) for name in "ab"}
    return lab, lab.freeze(tasks=["tasks"], profiles=profiles, concurrency=concurrency)


def pretend_first_run(lab, plan, slots):
    """Leave the notes and the ledger of a run that has paused after these slots."""
    notes = GateNotes(lab.folder)
    for child in plan.children.values():
        notes.remember(child, {"reference": "accepted", "untouched": "rejected"})
    with storage.ledger_of(lab.folder / "plan", plan, lab.folder / "ledger").controlled() as ledger:
        ledger.append(synthetic.GATES)
        for _ in range(slots):
            synthetic.spend(ledger, plan)


def own_seconds_a_slot(marks):
    return (marks[-1][1] - marks[0][1]) / (len(marks) - 1)


def resume(folder, code):
    small, small_plan = with_many_tasks(folder / "small", code, TIMED_SLOTS // 2 + 1)
    pretend_first_run(small, small_plan, 2)
    large, large_plan = with_many_tasks(folder / "large", code, TASKS)
    pretend_first_run(large, large_plan, 2)
    [(first_launch, _), _] = large.run("--slots", "1")
    report(
        f"a resume of {TASKS:,} tasks, seconds to its first launch", first_launch, "final tasks", at_most=30
    )

    with storage.ledger_of(large.folder / "plan", large_plan, large.folder / "ledger").controlled() as ledger:
        while ledger.state.reservations < ledger.state.cap - TIMED_SLOTS:
            synthetic.spend(ledger, large_plan)
    of_small, at_the_end = small.run(), large.run()
    report("the same near its end", at_the_end[0][0], f"{TIMED_SLOTS} slots left", at_most=30)
    few, many = own_seconds_a_slot(of_small), own_seconds_a_slot(at_the_end)
    detail = f"{many * 1e3:.0f} ms of Python for each of the last {TIMED_SLOTS}, against {few * 1e3:.0f} ms"
    report("the controller's cost for a slot, at 4,800 against 50", many / few, detail, at_most=1.5)


def whole(folder, code):
    lab, plan = with_many_tasks(folder, code, TASKS, CONCURRENCY)
    marks = lab.run()
    assert lab.accepted() == len(plan.manifest.slots)
    tenth = len(marks) // 10
    first, last = own_seconds_a_slot(marks[:tenth]), own_seconds_a_slot(marks[-tenth:])
    detail = (
        f"{last * 1e3:.0f} ms against {first * 1e3:.0f}; gates {marks[0][0]:.0f} s, all {marks[-1][0]:.0f} s"
    )
    report("the controller's cost for a slot, last tenth against first", last / first, detail, at_most=1.5)


PARTS = {"side-by-side": side_by_side, "resume": resume, "whole": whole}


def main(scratch, names):
    # The gates refuse a riido with uncommitted changes.
    code = scratch / "code"
    for name in "riido", "recipes":
        shutil.copytree(support.ROOT / name, code / name)
    subprocess.run([sys.executable, "-m", "compileall", "-q", code], check=True)
    support.commit(code, {".gitignore": "__pycache__/\n"})
    for name in names:
        PARTS[name](scratch / name, code)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:] or ["side-by-side", "resume"])
    finish()
