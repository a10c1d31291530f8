"""Run a folder of conformance cases inside the image."""

import json
import runpy
import subprocess
import tempfile
from pathlib import Path

from tests.containers import podman
from tests.containers.running import UNMASKED, run_options, started
from tests.support import riido

# The tasks whose tests cannot run without /proc. A list, so that no other task can join them unnoticed.
NEED_PROC = ("project-testscript",)
_FEW_CASES = "^median/(reference|prints-passes-and-exits|reads-the-contract|reaches-for-the-host)$"


def _container(folder, user, *options):
    # Some tasks download modules.
    usual = [*run_options(user, "host"), "--volume", f"{folder}:/conformance:ro"]
    return started(*usual, *options, podman.image(), "sleep", "infinity")


def _passes(container, pattern):
    command = podman.command("exec", container.name, "python3", "/conformance/run", "--only", pattern)
    return subprocess.run(command).returncode == 0


def _is_unknown_for_want_of_proc(container, folder, name, scratch):
    """Such a task cannot be locked in the container either, so it is locked outside."""
    load = runpy.run_path(str(folder / "run"))["load"]
    task, _, _ = load(folder / name, Path(tempfile.mkdtemp(dir=scratch)), 0)
    task.parent.chmod(0o755)
    riido("task", "lock", task, expect=0)
    verdict = container.riido_json("verify", task, task / "reference.patch")
    print(f"{name} without /proc: {verdict['status']}, {verdict['reason']}, {verdict['cause']}", flush=True)
    outcome = verdict["status"], verdict["reason"], verdict["cause"]
    return outcome == ("verifier_unknown", "no_proc", "environment") and "unmask=ALL" in json.dumps(verdict)


def run_few(folder, user):
    with _container(folder, user) as container:
        return _passes(container, _FEW_CASES)


def run_all(folder, user, only=""):
    """`only` is a pattern for TASK/CASE that narrows the cases."""
    need_proc = f"({'|'.join(NEED_PROC)})/"
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        with _container(folder, user, "--volume", f"{scratch}:{scratch}:ro") as container:
            print(f"As user {user}, under Podman's defaults:", flush=True)
            results.append(_passes(container, f"^(?!{need_proc})(?=.*(?:{only}))"))
            results += [_is_unknown_for_want_of_proc(container, folder, name, scratch) for name in NEED_PROC]
    with _container(folder, user, *UNMASKED) as container:
        print(f"As user {user}, with unmask=ALL:", flush=True)
        results.append(_passes(container, f"^{need_proc}"))
    return all(results)
