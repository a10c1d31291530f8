"""A trivial command and a warm `go test` in the shell, beside the same outside."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.bug_fixes import Repository
from benchmarks.measure import finish, report
from benchmarks.subjects import OWN_NETWORK, RIIDO, TOOLCHAIN, GoTest, shipped
from riido.api import Shell, checkout

ROUNDS = 7


def median_ms(*calls):
    """They take turns, so that a change in the machine's load meets all alike. The first round warms up."""
    rounds = []
    for _ in range(ROUNDS + 1):
        rounds.append([])
        for call in calls:
            started = time.perf_counter()
            call()
            rounds[-1].append(1000 * (time.perf_counter() - started))
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def compare(shell, argv, outside_argv, **outside):
    def in_api():
        assert shell.run(argv).succeeded

    whole = [*RIIDO, "task", "exec", shell.task.folder, shell.folder, "--", *argv]
    bare, api, command = median_ms(
        lambda: subprocess.run(outside_argv, check=True, capture_output=True, **outside),
        in_api,
        lambda: subprocess.run(whole, check=True, capture_output=True, stdin=subprocess.DEVNULL),
    )
    detail = f"{bare:.0f} ms outside, {api:.0f} in the API, {command:.0f} through the command"
    report(f"ms that the API adds to `{' '.join(argv[:2])}` in {shell.task.id}", api - bare, detail)


def measure(subject, tests, folder):
    work = folder / f"work-{subject.task.id}"
    checkout(subject.task, work)
    copy = shutil.copytree(work, folder / f"outside-{subject.task.id}")
    env = GoTest(subject, folder / f"go-{subject.task.id}", folder / "gocache").env
    words = ["test", "-count=1", f"-run={tests}", "."]
    with Shell(subject.task, work) as shell:
        compare(shell, ["true"], ["true"])
        compare(shell, ["go", *words], [*OWN_NETWORK, TOOLCHAIN.root / "bin/go", *words], cwd=copy, env=env)


def main(folder):
    measure(shipped("shlex-join", "shlex.go"), ".", folder)
    measure(Repository("gin", folder).with_listed_tests(), "TestErrorType", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
    finish()
