"""The rate of `riido batch` on new candidates, with two jobs on each side. Name parts to run only those."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean, median

from distributed import Client

from benchmarks.measure import finish, report
from benchmarks.subjects import JOBS, published, shipped, timed_batch, warm_go_test, without_tests

# Of x/tools, packages whose tests take seconds and not minutes.
TOOLS = [
    *(
        "./benchmark/...",
        "./blog/...",
        "./container/...",
        "./cover",
        "./go/ast/astutil",
        "./go/ast/edge",
        "./present",
        "./txtar",
    ),
    *(
        f"./internal/{name}/..."
        for name in ("bisect", "diffp", "edit", "event", "fmtstr", "graph", "jsonrpc2", "pkgbits", "robustio")
    ),
]
# As docs/batches.md advises.
NO_PROFILER = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
MODULES = {
    "pflag": (
        "github.com/spf13/pflag",
        "v1.1.0",
        "h1:6W6MbVUrnMb8PEhjkqwsVLY7ryuzRfFHF4mQd7L94ag=",
        "flag.go",
    ),
    "semver": (
        "github.com/Masterminds/semver/v3",
        "v3.5.0",
        "h1:kQceYJfbupGfZOKZQg0kou0DgAKhzDg2NZPAwZ/2OOE=",
        "version.go",
    ),
    "toml": (
        "github.com/BurntSushi/toml",
        "v1.6.0",
        "h1:dRaEfpa2VI55EwlIW72hMRHdWouJeRF7TPYhI+AUQjk=",
        "decode.go",
    ),
    "gjson": (
        "github.com/tidwall/gjson",
        "v1.21.0",
        "h1:aj+WDwvwJZT7aeeacW9IOyrEMDokRyReoQdQuKVeBqo=",
        "gjson.go",
    ),
    "tools": (
        "golang.org/x/tools",
        "v0.53.0",
        "h1:T3bIVp3zjHG9/aEiFk6BXxFh5/Vcbk7JA5hRq1cG8IU=",
        "internal/event/event.go",
        TOOLS,
    ),
}


def humanize(folder):
    subject = shipped("go55-humanize-ordinal64-v2", "ordinals.go")
    timed_batch(subject, folder, JOBS)
    return subject


def small(folder):
    subject = humanize(folder)
    baseline = warm_go_test(subject, folder / "go")
    pairs = [(timed_batch(subject, folder, 40)[0], baseline.seconds(40)) for _ in range(3)]
    riido, go = map(median, zip(*pairs, strict=True))
    report("humanize, 40 candidates", go / riido, f"{riido:.1f} s, go test {go:.1f} s", at_least=2)


def modules(folder):
    ratios = []
    for name, where in MODULES.items():
        subject = published(folder / "tasks" / name, *where)
        baseline = warm_go_test(subject, folder / name)
        timed_batch(subject, folder, JOBS)
        riido, go = timed_batch(subject, folder, 6)[0], baseline.seconds(6)
        report(
            f"{name}, 6 candidates with their tests",
            go / riido,
            f"{riido:.1f} s, go test {go:.1f} s",
            at_least=1,
        )
        without_tests(subject)
        riido, go = timed_batch(subject, folder, 20)[0], baseline.seconds(20, "-run=^$")
        report(
            f"{name}, 20 candidates, no test run",
            go / riido,
            f"{riido:.1f} s, go test {go:.1f} s",
            at_least=1,
        )
        ratios.append(go / riido)
    report(
        "five modules, outside the tests' own running", geometric_mean(ratios), "geometric mean", at_least=2
    )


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
    for part in sys.argv[1:] or ["small", "modules", "dask", "scale"]:
        with tempfile.TemporaryDirectory() as name:
            {"small": small, "modules": modules, "dask": dask, "scale": scale}[part](Path(name))
    finish()
