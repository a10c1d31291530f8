"""A committed copy of riido, since the gates refuse one with changes, and a small locked task."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
import tomli_w

from riido.patch import diffs
from riido.verify.locking import locker
from tests import support

SOURCE = {"go.mod": b"module example.com/twice\n\ngo 1.21\n", "doc.go": b"package twice\n"}
RIGHT = "package twice\n\nfunc Twice(n int) int { return 2 * n }\n"
SOLVE = f"printf '{RIGHT}' > twice.go"
PROMPT = "Add `Twice`, which doubles an int.  \r\nKeep «this» as it is.".encode()
CONTRACT = """package twice

import "testing"

func TestTwice(t *testing.T) {
	if Twice(21) != 42 {
		t.Fatal("not doubled")
	}
}
"""


def shell(script, **settings):
    return {"adapter": "command", "command": ["/bin/sh", "-c", script], **settings}


@pytest.fixture(scope="session")
def committed_riido(tmp_path_factory):
    folder = tmp_path_factory.mktemp("committed")
    for name in "riido", "recipes":
        shutil.copytree(support.ROOT / name, folder / name)
    support.commit(folder, {".gitignore": "__pycache__/\n"})
    return folder


@pytest.fixture(scope="session")
def locked_task(tmp_path_factory):
    definition = {"schema": "riido.task/1", "id": "twice", "mutable": ["/*.go"], "source": {"path": "source"}}
    contents = {
        "task.toml": tomli_w.dumps(definition),
        "prompt.md": PROMPT,
        "contract/twice_test.go": CONTRACT,
        "reference.patch": diffs.diff({}, {"twice.go": RIGHT.encode()}),
        **{f"source/{name}": data for name, data in SOURCE.items()},
    }
    return locker.lock(support.write(tmp_path_factory.mktemp("task"), contents), runs=1)


class Lab(NamedTuple):
    """A repository with one task, used through the command line."""

    folder: Path
    env: dict

    def riido(self, *args, expect=0, env=None):
        return support.riido(*args, cwd=self.folder, env=self.env | (env or {}), expect=expect)

    def json(self, *args, **options):
        return json.loads(self.riido(*args, "--json", **options).stdout)

    def write(self, profiles, order=None, **settings):
        slots = [{"task": "tasks/twice", "profile": name} for name in order or profiles]
        described = {"schema": "riido.experiment/1", "id": "trial", "slots": slots, "profiles": profiles}
        support.write(self.folder, {"trial.toml": tomli_w.dumps(described | settings)})
        return self.folder / "trial.toml"

    def freeze(self, profiles, order=None, **settings):
        self.riido("experiment", "plan", self.write(profiles, order, **settings), "--out", "plan")
        support.commit(self.folder, {})

    def on_plan(self, command, *args, **options):
        return self.json("experiment", command, "plan", "--ledger", "ledger", *args, **options)

    def refusal(self, command, *args, expect=2, **options):
        return self.on_plan(command, *args, expect=expect, **options)["error"]["code"]

    def entries(self, *kinds):
        lines = (self.folder / "ledger/journal.jsonl").read_bytes().splitlines()
        entries = [json.loads(line)["entry"] for line in lines]
        return [entry for entry in entries if entry["type"] in kinds]

    def receipts(self):
        return sorted((entry["receipt"] for entry in self.entries("finished")), key=lambda each: each["slot"])

    def kept(self, slot, name):
        return (self.folder / f"ledger/attempts/{slot}/{name}").read_bytes()


@pytest.fixture
def lab(tmp_path, committed_riido, locked_task):
    folder = tmp_path / "my répo"
    shutil.copytree(locked_task.folder, folder / "tasks/twice")
    support.commit(folder, {})
    return Lab(folder, {"PYTHONPATH": str(committed_riido)})


@pytest.fixture
def marker():
    """A number of seconds to sleep, by which a test knows its own processes."""
    return 10**7 + os.getpid()
