import os

import pytest

from riido import sandbox
from riido.builds import differences
from riido.builds.recipe import parse
from riido.builds.variations import VARIATIONS, varied, varied_processors
from riido.golang import command, gocache
from riido.sandbox import Job
from tests.builds.samples import recipe

PROBES = {
    "path": "pwd",
    "time zone": "date +%z",
    "locale": "echo $LC_ALL",
    "umask": "umask",
    "user": "id -u",
    "CPU count": "nproc; echo $GOMAXPROCS",
    "environment": "echo $GOFLAGS; cat $HOME/.config/go/env",
}


@pytest.mark.parametrize("name", VARIATIONS[1:])
def test_each_variation_reaches_the_sandbox(name, tmp_path):
    tmp_path.chmod(0o755)
    mounts = [sandbox.Mount(tmp_path, command.SOURCE)]
    job = Job(
        ["/bin/sh", "-c", PROBES[name]], mounts, {"PATH": "/usr/bin"}, command.SOURCE, host_programs=True
    )
    processors = os.sched_getaffinity(0)
    with varied_processors([name], 0):
        outcome = sandbox.run(varied(job, [name]))
    assert outcome.succeeded and outcome.stdout != sandbox.run(job).stdout
    assert os.sched_getaffinity(0) == processors


def test_go_sees_nothing_of_the_hostile_environment_past_a_recipes_own(toolchain, tmp_path):
    tmp_path.chmod(0o755)
    go = command.GoCommand(toolchain, tmp_path, gocache.shared(toolchain))
    env = parse(recipe().encode(), "tool.toml").variables | {"GOOS": "linux", "GOARCH": "amd64"}
    names = ["CGO_ENABLED", "GOAMD64", "GOEXPERIMENT", "GOFIPS140", "GOFLAGS", "GOOS", "GOWORK"]
    job = go.job(["env", *names], env=env)
    usual = sandbox.run(job).stdout
    assert sandbox.run(varied(job, ["environment"])).stdout == usual
    unpinned = job._replace(env={name: value for name, value in job.env.items() if name != "GOAMD64"})
    assert sandbox.run(varied(unpinned, ["environment"])).stdout == usual.replace(b"v1", b"v3")


@pytest.mark.parametrize("culprit", VARIATIONS)
def test_the_variation_at_fault_is_found_in_three_builds(culprit):
    trials = []
    cause = differences.blame(lambda variations: trials.append(variations) or culprit in variations)
    assert (cause.name, len(trials)) == (culprit, 3)
