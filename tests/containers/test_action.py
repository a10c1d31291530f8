"""The shell steps of action.yml, in a container that lacks bubblewrap. This file plays GitHub's runner."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from riido.core import files
from tests.containers import podman
from tests.containers.running import UNMASKED, started
from tests.support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_EXPRESSION = r"\$\{\{ (\S+) \}\}"
_PREPARE = """
apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git python3-venv sudo
useradd --uid 1000 --create-home runner && echo 'runner ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/runner
"""


def assignments(path):
    pairs = re.findall(r"(?ms)^([\w-]+)(?:<<END\n(.*?)\nEND$|=([^\n]*))", path.read_text())
    return {name: several or one for name, several, one in pairs}


class Runner:
    def __init__(self, container, temporary):
        self._container = container
        self.temporary = temporary
        self.values = {}

    def _filled(self, text):
        return re.sub(_EXPRESSION, lambda found: self.values.get(found[1], ""), text)

    def _run(self, step):
        (self.temporary / "output").write_text("")
        folders = (self.temporary / "path").read_text().split()
        env = {
            "PATH": ":".join([*folders, "/usr/sbin", "/usr/bin"]),
            "GITHUB_ACTION_PATH": "/action",
            "GITHUB_SHA": "0" * 40,
            "RUNNER_ARCH": "X64",
            "RUNNER_TEMP": self.temporary,
            **{f"GITHUB_{name.upper()}": self.temporary / name for name in ("output", "path", "env")},
            **assignments(self.temporary / "env"),
            **{name: self._filled(value) for name, value in step.get("env", {}).items()},
        }
        options = ["--user", "runner", "--workdir", "/work", *(f"--env={n}={v}" for n, v in env.items())]
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = podman.podman("exec", *options, self._container.name, *shell, check=False)
        for name, value in assignments(self.temporary / "output").items():
            self.values[f"steps.{step['id']}.outputs.{name}"] = value
        return done

    def use(self, **inputs):
        """Return the last step that ran, and the Action's outputs."""
        given = {name: each.get("default") for name, each in ACTION["inputs"].items()} | inputs
        self.values = {f"inputs.{name}": value for name, value in given.items()}
        self.values["steps.python.outputs.python-path"] = "/usr/bin/python3"
        for step in ACTION["runs"]["steps"]:
            if "run" in step and (done := self._run(step)).returncode:
                break
        return done, {name: self._filled(each["value"]) for name, each in ACTION["outputs"].items()}


@pytest.fixture(scope="module")
def runner(work, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("runner")
    for name in "output", "path", "env":
        files.write_new(temporary / name, b"")
    subprocess.run(["chown", "-R", "1000:1000", temporary], check=True)
    volumes = [f"{ROOT}:/action:ro", f"{work}:/work:ro", f"{temporary}:{temporary}"]
    # GitHub's runners have some Go, through which riido fetches the pinned one.
    goroot = subprocess.run(
        ["go", "env", "GOROOT"], check=True, capture_output=True, text=True
    ).stdout.strip()
    volumes.append(f"{goroot}:/usr/local/go:ro")
    options = ["--network", "host", *podman.ULIMITS, *UNMASKED, *(f"--volume={each}" for each in volumes)]
    with started(*options, podman.base(), "sleep", "infinity") as container:
        assert container.run("sh", "-ec", _PREPARE).returncode == 0
        yield Runner(container, temporary)


def test_no_input_is_pasted_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


@pytest.mark.parametrize(("patch", "code", "status"), [("right", 0, "accepted"), ("wrong", 1, "rejected")])
def test_it_gives_a_verdict(runner, patch, code, status):
    done, outputs = runner.use(command="verify", arguments=f"tasks/twice\n{patch}.patch\n")
    assert (done.returncode, outputs["exit-code"], outputs["status"]) == (code, str(code), status), done
    assert json.loads(Path(outputs["result"]).read_text())["status"] == status
    assert any(Path(runner.values["steps.install.outputs.cache-paths"]).glob("go1.*/go/bin/go"))


def test_it_judges_a_batch(runner, work):
    row = {
        "instance_id": "twice",
        "model_name_or_path": "m",
        "model_patch": (work / "right.patch").read_text(),
    }
    files.write_new(work / "predictions.jsonl", json.dumps(row).encode())
    results = runner.temporary / "results.jsonl"
    arguments = f"predictions.jsonl\n--tasks=tasks\n--out={results}"
    done, _ = runner.use(command="batch", arguments=arguments, cache="builds")
    assert done.returncode == 0 and '"accepted"' in results.read_text(), done
    assert all(Path(path).is_dir() for path in runner.values["steps.install.outputs.cache-paths"].split()[:2])


def test_it_replays_evidence(runner):
    clone = runner.temporary / "clone"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    subprocess.run(["chown", "-R", "1000:1000", clone], check=True)
    done, outputs = runner.use(command="replay", arguments=f"{clone}/evidence/audits")
    assert (done.returncode, outputs["status"]) == (0, ""), done
    assert json.loads(Path(outputs["result"]).read_text())


def test_inputs_stay_text(runner):
    marker = runner.temporary / "ran"
    text = f"$(touch {marker}); `touch {marker}` *"
    for inputs in {"arguments": f"tasks/twice\n{text}"}, {"command": text}, {"cache": text}:
        done, outputs = runner.use(**{"command": "verify"} | inputs)
        assert (done.returncode, outputs["status"], marker.exists()) == (2, "", False), done
