"""Harbor's own loader reads the export. Its scripts run in riido's sandbox, at Harbor's paths."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from riido import sandbox
from riido.authoring import harbor
from riido.core import cache, files
from riido.core.digests import key
from riido.core.system import process
from riido.golang import command, gocache
from riido.sandbox import Job, Mount
from riido.verify.locking import locker
from tests.authoring.samples import CLAMP, GO_MOD, go_test
from tests.support import riido, write

# `typing.override` is all that the loader needs of Python 3.12.
LOAD = """
import json, sys, typing
typing.override = getattr(typing, "override", lambda method: method)
from harbor.models.task.task import Task
task = Task(sys.argv[1])
print(json.dumps([Task.is_valid_dir(sys.argv[1]), task.instruction, task.config.environment.workdir]))
"""


def install_harbor():
    pins = Path(__file__).with_name("harbor.txt")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--ignore-requires-python"]
    return cache.entry(
        "programs", key(pins.read_bytes()), lambda folder: process.run([*pip, "-r", pins, "--target", folder])
    )


def run_test_script(exported, toolchain, tmp_path, work, changes):
    """What it prints, and then the reward."""
    files.write_tree(tmp_path / "changes", {name: text.encode() for name, text in changes.items()})
    # Only this file's own Go runs here, so it may share the library that riido built with -trimpath.
    build_cache = gocache.shared(toolchain)
    mounts = [Mount(exported / name, f"/{name}") for name in ("environment", "solution", "tests")]
    mounts += [Mount(tmp_path / "changes", "/changes"), Mount(toolchain.root, command.GOROOT)]
    mounts += [Mount(build_cache.path, command.GOCACHE, "shared")]
    script = f"tar -xf /environment/module.tar && {work} && cp -r /changes/. . && /tests/test.sh"
    env = {"GOCACHE": command.GOCACHE, "HOME": "/tmp", "PATH": f"{command.GOROOT}/bin:{os.environ['PATH']}"}
    env["GOFLAGS"] = "-trimpath"
    argv = [process.find_program("bash"), "-c", f"{script} && cat /logs/verifier/reward.txt"]
    job = Job(argv, mounts, env, "/app", command.LIMITS, scratch=["/app", "/logs"], host_programs=True)
    outcome = sandbox.run(job)
    assert outcome.succeeded, outcome.stderr
    return outcome.stdout.decode()


@pytest.fixture(scope="module")
def exported(made, tmp_path_factory):
    root = tmp_path_factory.mktemp("harbor")
    task = shutil.copytree(made, root / "clamp")
    # An original test that always fails must be skipped there too.
    locker.lock(write(task, {"source/broken_test.go": go_test("Broken", "true")}), runs=1)
    riido("task", "export", task, root / "out", expect=0)
    return root / "out"


def test_harbor_loads_it(made, exported):
    installed = install_harbor()
    done = process.run([sys.executable, "-c", LOAD, exported], env={"PYTHONPATH": str(installed.path)})
    assert json.loads(done.stdout) == [True, (made / "prompt.md").read_text(), "/app"]
    assert b"func TestClamp" not in (exported / "environment/module.tar").read_bytes()


@pytest.mark.parametrize(
    ("work", "changes", "reward", "said"),
    [
        ("/solution/solve.sh", {"sum_test.go": "broken", "notes.txt": ""}, "1", "accepted"),
        ("true", {}, "0", "no mutable file was changed"),
        ("true", {"clamp.go": CLAMP.replace("a < b", "a > b")}, "0", "--- FAIL: TestClamp"),
        ("true", {"clamp.go": CLAMP.replace("\t", " ")}, "0", "gofmt"),
        ("/solution/solve.sh", {"go.mod": GO_MOD + "\n"}, "0", "go.mod was changed"),
        ("/solution/solve.sh", {"a.s": "\n"}, "0", "a.s is not mutable"),
        (
            "/solution/solve.sh",
            {"exit.go": 'package stats\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n'},
            "0",
            "did not pass: TestClamp",
        ),
    ],
)
def test_the_test_script_writes_the_reward(exported, toolchain, tmp_path, work, changes, reward, said):
    printed = run_test_script(exported, toolchain, tmp_path, work, changes)
    assert said in printed
    assert printed.split()[-1] == reward


def test_only_the_required_tests_run_if_the_task_says_so(task_folder, toolchain, tmp_path):
    keys = 'run = "required"\nrequired_tests = ["TestClamp"]\n' + (task_folder / "task.toml").read_text()
    write(task_folder, {"task.toml": keys, "source/unlisted_test.go": go_test("Unlisted", "true")})
    locker.lock(task_folder, runs=1, compare_paths=False)
    harbor.export(task_folder, tmp_path / "out")
    assert run_test_script(tmp_path / "out", toolchain, tmp_path, "/solution/solve.sh", {}).split()[-1] == "1"


def test_a_skipped_subtest_is_named_part_by_part():
    assert harbor.name_pattern(["TestA", "TestB/a+b#01"]) == r"^TestA$|^TestB$/^a\+b#01$"
