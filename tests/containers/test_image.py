"""The image under Podman's defaults, as its own user and as root."""

import json

import pytest

from riido.verify.locking.locker import lock
from tests.containers.cases import reason_for
from tests.containers.running import ROOT_USER, SHIPPED, UNMASKED, USER
from tests.samples import make_task


@pytest.fixture(scope="module", params=[USER, ROOT_USER])
def container(request, default, start):
    if request.param == USER:
        assert default.run("id", "-u").stdout == f"{USER}\n"
        yield default
    else:
        with start(ROOT_USER) as started:
            yield started


@pytest.fixture(scope="module")
def patient(work):
    """A task with the time to fill its memory."""
    lock(make_task(work / "tasks/patient", seconds=30), runs=1)
    return "tasks/patient"


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ("right", "tests_passed"),
        ("wrong", "tests_failed"),
        ("looks-around", "tests_passed"),
        ("spins", "cpu_limit"),
        ("sleeps", "wall_limit"),
    ],
)
def test_a_candidate_is_judged(container, candidate, reason):
    assert reason_for(container, candidate) == reason


def test_memory_is_limited(container, patient):
    assert reason_for(container, "hoards", patient) == "memory_limit"


def test_what_needs_proc_is_unknown_until_it_is_unmasked(default, start):
    verdict = default.riido_json("verify", "tasks/twice", "needs-proc.patch")
    assert (verdict["status"], verdict["cause"]) == ("verifier_unknown", "environment")
    assert "unmask=ALL" in json.dumps(verdict)
    with start(USER, *UNMASKED) as unmasked:
        assert reason_for(unmasked, "needs-proc") == "tests_passed"


def test_the_images_own_command_serves_verdicts(default):
    server = "http://127.0.0.1:8470"
    default.wait_until_served(f"{server}/health")
    reference = default.run("find", "/opt/riido", "-path", f"*/{SHIPPED}/reference.patch").stdout.strip()
    assert default.riido_json("verify", "--server", server, SHIPPED, reference)["status"] == "accepted"
    without_token = default.run(
        "env", "-u", "RIIDO_TOKEN", "riido", "verify", "--server", server, SHIPPED, reference
    )
    assert without_token.returncode and "RIIDO_TOKEN" in without_token.stderr
