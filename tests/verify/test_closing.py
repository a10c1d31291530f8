"""A verifier lets go of what it holds, and a pool holds only so much."""

import json
import shutil
import subprocess
import sys

from tests.support import ROOT

# It runs alone, so that no other test's files and processes are counted. Python's collector may not help.
PROGRAM = """
import gc, json, os, sys
from pathlib import Path
from riido.api import Verifier, VerifierPool
from tests.samples import WRONG, patch

def held():
    children = "".join(path.read_text() for path in Path("/proc/self/task").glob("*/children")).split()
    return [len(os.listdir("/proc/self/fd")), len(children)]

gc.disable()
tasks, wrong, found = Path(sys.argv[1]), patch(WRONG), {}
with Verifier(tasks / "t0") as verifier:
    verifier.verify(b"")
found["start"] = held()
with Verifier(tasks / "t0") as verifier:
    found["reasons"] = [verifier.verify(each).reason for each in (wrong, verifier.task.reference)]
    found["open"] = held()
found["closed"] = held()
with VerifierPool(tasks, most_open=2) as pool:
    found["pool"] = []
    for name in pool.task_ids():
        pool.verify(name, wrong if name == "t0" else b"")
        found["pool"].append(held()[0])
found["pool closed"] = held()
print(json.dumps(found))
"""


def test_descriptors_and_processes_are_given_back(twice, tmp_path):
    for number in range(8):
        shutil.copytree(twice.folder, tmp_path / f"t{number}")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path], cwd=ROOT, stdout=subprocess.PIPE, check=True
    )
    found = json.loads(done.stdout)
    assert found["reasons"] == ["tests_failed", "tests_passed"]
    assert found["open"][0] > found["start"][0] and found["start"][1] == 0
    assert found["closed"] == found["pool closed"] == found["start"]
    assert len(set(found["pool"][2:])) == 1
