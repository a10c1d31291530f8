"""The rate of `riido batch` on new candidates, with two jobs on each side. Name parts to run only those."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from distributed import Client

from benchmarks.measure import finish, report
from benchmarks.subjects import JOBS, shipped, timed_batch, warm_go_test

# As docs/batches.md advises.
NO_PROFILER = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


def humanize(folder):
    subject = shipped("go55-humanize-ordinal64-v2", "ordinals.go")
    timed_batch(subject, folder, JOBS)
    return subject


def small(folder):
    subject = humanize(folder)
    baseline = warm_go_test(subject, folder / "go")
    pairs = [(timed_batch(subject, folder, 40)[0], baseline.seconds(40)) for _ in range(3)]
    riido, go = map(median, zip(*pairs, strict=True))
    report("humanize, 40 candidates", go / riido, f"{riido:.1f} s, go test {go:.1f} s", at_least=1.5)


def dask(folder):
    subject = humanize(folder)
    with ExitStack() as stack:
        for module, *options in [
            ["dask_scheduler", "--port", "0"],
            *[["dask_worker", "--nthreads", "1", "--no-nanny"]] * JOBS,
        ]:
            argv = [
                sys.executable,
                "-m",
                f"distributed.cli.{module}",
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                *options,
            ]
            argv += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", folder / "scheduler.json"]
            stack.callback(
                stack.enter_context(
                    subprocess.Popen(argv, env=os.environ | NO_PROFILER, stderr=subprocess.DEVNULL)
                ).kill
            )
        with Client(scheduler_file=str(folder / "scheduler.json")) as client:
            client.wait_for_workers(JOBS)
            cluster = ["--scheduler", client.scheduler.address]
        timed_batch(subject, folder, 2 * JOBS, *cluster)
        remote = timed_batch(subject, folder, 120, *cluster)[0]
    local = timed_batch(subject, folder, 120)[0]
    report(
        "Dask against local, 120 candidates",
        local / remote,
        f"{remote:.1f} s, local {local:.1f} s",
        at_least=0.9,
    )


def scale(folder):
    subject = humanize(folder)
    few, (many, megabytes) = timed_batch(subject, folder, 240)[0], timed_batch(subject, folder, 2400)
    report("rate of 2,400 against 240", 10 * few / many, f"{many:.0f} s, {few:.1f} s", at_least=0.9)
    report("megabytes at 2,400", megabytes, "the controller", at_most=200)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["small", "dask", "scale"]:
        with tempfile.TemporaryDirectory() as name:
            {"small": small, "dask": dask, "scale": scale}[part](Path(name))
    finish()
