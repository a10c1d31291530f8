"""Validating mined commits, against the same runs of a warm `go test`.

The history is a real module (go-version) with new commits on top. Half add a function, so that the parent
does not build and is tried once. Half fix one, so that the parent's tests run three times too.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.measure import RIIDO, finish, report, seconds
from riido.core import cache, files
from riido.core.git import git
from riido.golang.toolchain import releases
from riido.task import sources
from riido.task.loading import load

RUNS, COMMITS, ROUNDS = 3, 8, 3
TEST = """package version

import "testing"

func Test%s(t *testing.T) {
\tif %s() != %d {
\t\tt.Fail()
\t}
}
"""


def commit(repository, contents):
    for name, data in contents.items():
        files.write_atomic(repository / name, data, replace=True)
    git(repository, "add", "-A")
    identity = ("-c", "user.name=Sample", "-c", "user.email=sample@example.com")
    git(repository, *identity, "commit", "-qm", "Change")


def history(repository, count):
    """Return each commit's test and source. Their names are new, so no cache has seen them."""
    git(files.make_folder(repository), "init", "-q")
    commit(repository, sources.base_tree(load("version-bump")))
    changes = []
    for index in range(count):
        if index % 2 == 0:
            name = f"Added{os.urandom(6).hex()}"
        source = {f"{name}.go": f"package version\n\nfunc {name}() int {{ return {index} }}\n".encode()}
        test = {f"{name}_test.go": (TEST % (name, name, index)).encode()}
        changes.append((test, source))
        commit(repository, test | source)
    return changes


def by_go_test(folder, changes, toolchain):
    """Return the time that the tests themselves took, as the go command reports it."""
    gocache = cache.entry("gocache", "plain")
    env = {"GOCACHE": str(gocache.path), "GOPATH": f"{folder}.go", "GOFLAGS": "-buildvcs=false"}
    env |= {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    argv = [toolchain.root / "bin/go", "test", "-vet=off", "-json", "-count=1", "."]
    in_tests = 0
    for test, source in changes:
        for contents, passes in (test, False), (source, True):
            for name, data in contents.items():
                (folder / name).write_bytes(data)
            for _ in range(RUNS):
                done = subprocess.run(argv, cwd=folder, env=env, capture_output=True)
                assert (done.returncode == 0) == passes, done
                last = json.loads(done.stdout.splitlines()[-1])
                in_tests += last["Elapsed"]
                if "FailedBuild" in last:
                    break
    return in_tests


def by_riido(repository, count):
    argv = [*RIIDO, "task", "mine", repository, "--out", f"{repository}.tasks", "--jobs", "1", "--json"]
    assert json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)["kept"] == count


def compare(root, count):
    """Seconds a commit for each way, outside the tests' own running time."""
    changes = history(root / "history", count)
    toolchain = releases.find()
    files.write_tree(root / "plain", sources.base_tree(load("version-bump")))
    started = time.perf_counter()
    in_tests = by_go_test(root / "plain", changes, toolchain)
    plain = time.perf_counter() - started
    mined = seconds(lambda: by_riido(root / "history", count))
    return (plain - in_tests) / count, (mined - in_tests) / count


def main():
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch, "warm"), 2)
        rounds = [compare(Path(scratch, str(index)), COMMITS) for index in range(ROUNDS)]
    plain = statistics.median(by_go for by_go, _ in rounds)
    mined = statistics.median(by_miner for _, by_miner in rounds)
    detail = f"{mined:.2f} s a commit, and {plain:.2f} s with go test"
    report("validating a mined commit, times as fast as warm go test", plain / mined, detail, at_least=2)
    finish()


if __name__ == "__main__":
    main()
