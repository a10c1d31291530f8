"""Predictions for the sample task, and their results."""

import json
import subprocess
import sys
import time

from tests.samples import double, patch
from tests.support import ROOT


def row(text, model="m", instance_id="twice"):
    return {
        "instance_id": instance_id,
        "model_name_or_path": model,
        "model_patch": None if text is None else text.decode(),
    }


def distinct(count):
    """Every other one is right."""
    return [
        row(patch({"twice.go": double(f"// {n}", result=f"{2 + n % 2} * n")}), f"m{n}") for n in range(count)
    ]


def save(path, rows):
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path


def results(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def start_batch(*args, **options):
    """Return the process once it has written a verdict. The last argument is the results file."""
    process = subprocess.Popen([sys.executable, "-m", "riido", "batch", *map(str, args)], cwd=ROOT, **options)
    while not (args[-1].exists() and b"\n" in args[-1].read_bytes()):
        assert process.poll() is None
        time.sleep(0.01)
    return process
