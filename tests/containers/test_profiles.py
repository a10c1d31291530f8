"""deploy/seccomp.json under Podman, and the AppArmor profiles as far as a parser can tell."""

import json
import subprocess

import pytest

from riido.core.shipped import DEPLOY
from tests.containers.cases import reason_for
from tests.containers.running import ROOT_USER, USER

PROFILE = json.loads((DEPLOY / "seccomp.json").read_text())
ADDED = [rule for rule in PROFILE["syscalls"] if rule["comment"].startswith("Added")]
# As deploy/kubernetes/ has it.
LOCKED_DOWN = ("--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--read-only")


def without(rules, folder):
    kept = [rule for rule in PROFILE["syscalls"] if rule not in rules]
    (folder / "seccomp.json").write_text(json.dumps(PROFILE | {"syscalls": kept}))
    return "--security-opt", f"seccomp={folder}/seccomp.json"


@pytest.mark.parametrize(("user", "options"), [(USER, LOCKED_DOWN), (ROOT_USER, ())], ids=["user", "root"])
def test_the_profile_gives_right_verdicts(start, user, options):
    with start(user, "--security-opt", f"seccomp={DEPLOY}/seccomp.json", *options) as container:
        assert reason_for(container, "looks-around") == "tests_passed"
        assert reason_for(container, "wrong") == "tests_failed"
        assert reason_for(container, "spins") == "cpu_limit"


def test_dockers_default_gives_unknown_and_names_the_profile(start, tmp_path):
    with start(USER, *without(ADDED, tmp_path)) as container:
        verdict = container.riido_json("verify", "tasks/twice", "right.patch")
        assert (verdict["reason"], verdict["cause"]) == ("no_sandbox", "environment")
        doctor = container.run("riido", "doctor")
        for said in json.dumps(verdict), doctor.stdout:
            assert "--security-opt seccomp=" in said
            (named,) = {word for word in said.split() if word.endswith("/deploy/seccomp.json")}
            assert json.loads(container.run("cat", named).stdout) == PROFILE


@pytest.mark.parametrize("rule", ADDED, ids=lambda rule: rule["names"][0])
def test_each_addition_is_needed(start, tmp_path, rule):
    # An ordinary user joins a namespace only for tests that listen on a low port. Root always does.
    user = ROOT_USER if rule["names"] == ["setns"] else USER
    with start(user, *without([rule], tmp_path)) as container:
        assert reason_for(container, "right") == "no_sandbox"


def test_the_containers_apparmor_profile_compiles():
    compile_only = ["apparmor_parser", "--skip-kernel-load", "--skip-cache"]
    subprocess.run([*compile_only, DEPLOY / "apparmor/riido-container"], check=True)
