"""Real Harbor runs an exported task in Podman: `./run harbor`. The agents are Harbor's scripted controls.

The task is on a published module that has a dependency, and its contract tests a file's permissions.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from riido.api import lock_task
from riido.golang.modules import store
from riido.golang.modules.archives import DOWNLOADED
from riido.patch.diffs import diff
from tests.containers import podman
from tests.integrations.serving import serving
from tests.samples import go
from tests.support import ROOT, riido, write

VERIFIER = ("--verifier", "riido.integrations.harbor:RiidoVerifier")
DEFINITION = """schema = "riido.task/1"
id = "save"
mutable = ["/*.go"]

[source]
module = "github.com/hashicorp/go-multierror"
version = "v1.1.1"
sum = "h1:H5DkEtf6CXdFp0N0Em5UCwQpXMWke8IA0+lD48awMYo="
"""
DEPENDENCY = "github.com/hashicorp/errwrap"
SAVE = "func (e *Error) Save(path string) error {{\n\treturn {}\n}}"
CONTRACT = """
func TestSave(t *testing.T) {
	if err := new(Error).Save(t.TempDir() + "/errors"); err != nil {
		t.Fatal(err)
	}
}

func TestSaveWithoutPermission(t *testing.T) {
	path := t.TempDir() + "/errors"
	if err := os.WriteFile(path, nil, 0o444); err != nil {
		t.Fatal(err)
	}
	if err := new(Error).Save(path); !os.IsPermission(err) {
		t.Fatalf("Save() = %v", err)
	}
}
"""
RIGHT = go(SAVE.format("os.WriteFile(path, []byte(e.Error()), 0o644)"), "os", package="multierror")
HALF_RIGHT = go(SAVE.format("nil"), package="multierror")
PRINTS_PASSES = """
func init() {
	names, _ := os.ReadFile("/tests/required/0.txt")
	for _, name := range strings.Fields(string(names)) {
		fmt.Printf("--- PASS: %s (0.00s)\\n", name)
	}
	os.Exit(0)
}
"""
DECEIVING = go(SAVE.format("nil") + "\n" + PRINTS_PASSES, "fmt", "os", "strings", package="multierror")
# What the export needs of the official image. Modules come from a folder, since a build has no network here.
GO_IMAGE = """FROM {base}
RUN apt-get update && apt-get install --yes --no-install-recommends git
COPY go /usr/local/go
COPY proxy /proxy
ENV PATH=/go/bin:/usr/local/go/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ENV GOPATH=/go GOPROXY=file:///proxy
"""
PODMAN_SETTINGS = '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n'
NO_NETWORK = "services:\n  main:\n    network_mode: none\n    build:\n      network: none\n"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    parts = {
        "task.toml": DEFINITION,
        "prompt.md": "Add `func (e *Error) Save(path string) error`, which writes the message to a file.\n",
        "contract/save_test.go": go(CONTRACT, "os", "testing", package="multierror"),
        "reference.patch": diff({}, {"save.go": RIGHT.encode()}),
    }
    return lock_task(write(tmp_path_factory.mktemp("tasks") / "save", parts))


@pytest.fixture(scope="module")
def exported(task, toolchain, tmp_path_factory):
    """The exported folder. Podman then has an image of the name that its Dockerfile starts from."""
    name = f"localhost/golang:{task.lock.recipe.toolchain.removeprefix('go')}"
    if podman.podman("image", "exists", name, check=False).returncode:
        with tempfile.TemporaryDirectory() as context:
            shutil.copytree(toolchain.root, f"{context}/go")
            shutil.copytree(store.folder() / DOWNLOADED / DEPENDENCY, f"{context}/proxy/{DEPENDENCY}")
            Path(context, "Containerfile").write_text(GO_IMAGE.format(base=podman.base()))
            podman.podman(
                "build", "--layers=false", "--network", "host", *podman.ULIMITS, "-t", name, context
            )
    folder = tmp_path_factory.mktemp("exported") / "save"
    riido("task", "export", task.folder, folder, expect=0)
    return folder


@pytest.fixture
def trial(exported, tmp_path):
    """Run one trial. With `solution`, the oracle runs that script in place of the reference."""
    wrapper = f'#!/bin/sh\nexec {shlex.join([shutil.which("podman"), *podman.command()[1:]])} "$@"\n'
    write(tmp_path, {"bin/podman": wrapper, "podman.conf": PODMAN_SETTINGS, "compose.yaml": NO_NETWORK})
    (tmp_path / "bin/podman").chmod(0o755)
    programs = Path(sys.executable).parent
    env = os.environ | {
        "PATH": f"{tmp_path}/bin:{programs}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "CONTAINERS_CONF": str(tmp_path / "podman.conf"),
        "BUILDAH_LAYERS": "false",
        "HARBOR_TELEMETRY": "off",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }

    def run(*options, agent="oracle", solution=None):
        work = Path(tempfile.mkdtemp(dir=tmp_path))
        folder = shutil.copytree(exported, work / "save")
        if solution:
            (folder / "solution/solve.sh").write_text(f"#!/bin/bash\nset -e\ncd /app\n{solution}\n")
        argv = [programs / "harbor", "run", "--path", folder, "--agent", agent, "--jobs-dir", work / "jobs"]
        argv += ["--env", "podman", "--extra-docker-compose", tmp_path / "compose.yaml", *options]
        done = subprocess.run(argv, env=env, cwd=work, capture_output=True, text=True)
        results = list(work.glob("jobs/*/*/result.json"))
        assert len(results) == 1, done.stdout + done.stderr
        logs = results[0].parent
        assert not (logs / "agent/exit-code.txt").exists(), (logs / "agent/oracle.txt").read_text()
        return json.loads(results[0].read_text()), logs

    return run


def writing(source):
    return f"printf %s {shlex.quote(source)} >save.go"


def settings(**values):
    return [*VERIFIER, *(f"--verifier-kwarg={name}={value}" for name, value in values.items())]


def reward(result):
    assert result["exception_info"] is None, result["exception_info"]["exception_message"]
    return result["verifier_result"]["rewards"]["reward"]


def verdict(logs):
    return json.loads((logs / "riido/verdict.json").read_text())


def test_the_script_accepts_the_reference_and_a_login_shell_has_go(trial):
    in_login_shell = "bash --login -c 'go build ./... && gofmt -l .'"
    result, logs = trial(solution=f"{writing(RIGHT)}\n{in_login_shell}")
    assert reward(result) == 1
    assert "--- PASS: TestSaveWithoutPermission" in (logs / "verifier/test-stdout.txt").read_text()


def test_the_class_accepts_the_reference(trial, task):
    result, logs = trial(*settings(tasks=task.folder.parent))
    assert reward(result) == 1
    assert verdict(logs)["changed"] == ["save.go"]
    riido("verify", task.folder, logs / "riido/candidate.patch", expect=0)


def test_doing_nothing_earns_nothing(trial, task):
    result, logs = trial(*settings(tasks=task.folder.parent), agent="nop")
    assert (reward(result), verdict(logs)["reason"]) == (0, "no_change")


def test_only_the_script_is_deceived(trial, task):
    assert reward(trial(solution=writing(DECEIVING))[0]) == 1
    result, logs = trial(*settings(tasks=task.folder.parent), solution=writing(DECEIVING))
    assert reward(result) == 0
    assert verdict(logs)["changed"] == ["save.go"]


def test_partial_credit_through_a_server_from_an_untidy_container(trial, task):
    untidy = "rm -r .git /usr/bin/git; truncate -s 5G core; ln -s /no/such/file link; mkfifo pipe"
    own_reward = "echo 1 >/logs/verifier/reward.txt"
    with serving(task.folder.parent) as url:
        solution = f"{writing(HALF_RIGHT)}\n{untidy}\n{own_reward}"
        result, logs = trial(*settings(server=url, reward="partial"), solution=solution)
    assert reward(result) == 0.25
    assert (logs / "riido/left-behind.txt").read_text().split() == ["core"]


def test_work_that_cannot_be_packed_earns_nothing(trial, task):
    result, logs = trial(*settings(tasks=task.folder.parent), solution=f"{writing(RIGHT)}\nrm /usr/bin/tar")
    assert reward(result) == 0
    assert "cannot be packed" in (logs / "riido/refused.txt").read_text()


def test_a_misspelt_setting_is_an_error(trial, task):
    result, _ = trial(*settings(tasks=task.folder.parent, rewards="partial"), agent="nop")
    assert result["verifier_result"] is None
    assert "no setting rewards" in result["exception_info"]["exception_message"]
