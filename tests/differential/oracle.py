"""What the pinned `go test` says of a module. Of riido, only the sandbox and the downloads take part."""

import json
import os
import re
import zlib
from typing import NamedTuple

from riido import sandbox
from riido.core import cache, files
from riido.core.limits import GIB, MIB
from riido.golang.modules import downloads
from riido.sandbox import Job, Limits, Mount

# The oracle's build cache, which riido itself never reads.
CACHE_NAME = "go-test-oracle"
_ENVIRONMENT = {
    "CGO_ENABLED": "0",
    "GOCACHE": "/gocache",
    "GOFLAGS": "-buildvcs=false",
    "GOMODCACHE": "/gomod",
    "GOPATH": "/tmp/gopath",
    "GOPROXY": "off",
    "GOROOT": "/goroot",
    "GOTOOLCHAIN": "local",
    "PATH": "/goroot/bin",
}
_LIMITS = Limits(1800, 1800, memory_bytes=3 * GIB, processes=8192, output_bytes=256 * MIB)


class Answer(NamedTuple):
    """`outcome` is `passes`, `fails`, `does not build`, or `hangs` for tests that were cut short."""

    outcome: str
    passes: int
    failed: list[str]
    passed: list[str]
    output: str

    def __str__(self):
        return f"{self.outcome}, with {self.passes} passes; failed: {', '.join(self.failed[:5]) or 'none'}"


def _has_true_results(verdict, answer):
    # After a crash or an early stop, the two need not have run the same tests.
    if verdict.terminal_passes is None:
        return True
    passed = set(answer.passed)
    for group in verdict.tests.must_fix, verdict.tests.must_keep:
        for package, results in group.results.items():
            if any(
                (result == "passed") != (f"{package} {name}" in passed) for name, result in results.items()
            ):
                return False
    return True


def agrees(verdict, answer):
    # A verdict that stops early may not have built everything.
    if verdict.fail_fast and answer.outcome == "does not build":
        return verdict.status == "rejected"
    if answer.outcome in ("passes", "fails") and not _has_true_results(verdict, answer):
        return False
    # A link that fails on a stale object must not pass for the rejection of a wrong candidate.
    if (verdict.checks["build"] == "passed") == (answer.outcome == "does not build"):
        return False
    if answer.outcome == "passes":
        return verdict.status == "accepted" and verdict.terminal_passes == answer.passes
    if answer.outcome == "hangs":
        # Where tests are cut short is chance, so the counts say nothing.
        return verdict.status == "rejected" or (verdict.reason, verdict.cause) == ("wall_limit", "candidate")
    return verdict.status == "rejected" and verdict.terminal_passes in (None, answer.passes)


def describe(verdict):
    first = f"; {verdict.diagnostics[0]}" if verdict.diagnostics else ""
    how = "with --fail-fast, " if verdict.fail_fast else ""
    return f"{how}{verdict.status} ({verdict.reason}), with {verdict.terminal_passes} passes{first}"


def _write(folder, tree):
    """Go's caches know a file by its size and its time, so the time is made to follow the content."""
    files.write_tree(folder, tree)
    for name, content in tree.items():
        seconds = zlib.crc32(content) // 4
        os.utime(folder / name, (seconds, seconds))
    for parent, _, _ in os.walk(folder):
        os.utime(parent, (0, 0))


def _go(toolchain, tree, *args):
    gocache, dependencies = cache.entry("gocache", CACHE_NAME), downloads.dependencies(toolchain, tree)
    with cache.scratch() as folder:
        _write(folder / "source", tree)
        mounts = [
            Mount(toolchain.root, "/goroot"),
            Mount(dependencies.path, "/gomod"),
            Mount(gocache.path, "/gocache", "shared"),
            Mount(folder / "source", "/src", "rw"),
        ]
        return sandbox.run(Job(["/goroot/bin/go", *args], mounts, _ENVIRONMENT, "/src", _LIMITS))


def go_list(toolchain, tree):
    """Each package of the module, as the go command describes it."""
    outcome = _go(toolchain, tree, "list", "-e", "-json", "./...")
    assert outcome.succeeded, outcome.stderr.decode()
    return json.loads(b"[" + outcome.stdout.replace(b"}\n{", b"},{") + b"]")


def _pattern(tests):
    def exactly(part):
        return "^" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", part) + "$"

    return "|".join("/".join(map(exactly, test.split("/"))) for test in sorted(tests))


def _selections(toolchain, tree, excluded):
    """`-skip` holds for every package of a command, so a package with exclusions gets its own command."""
    if not excluded:
        return [["./..."]]
    selections = [[f"-skip={_pattern(tests)}", package] for package, tests in excluded.items()]
    others = [each["ImportPath"] for each in go_list(toolchain, tree) if each["ImportPath"] not in excluded]
    return [*selections, others] if others else selections


def _events(outcome):
    # A run that was cut short may end within a line.
    if outcome.ending != "exited" or outcome.truncated:
        return []
    events = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert events, f"go test said nothing of any package: {outcome.stderr.decode()}"
    return events


def _packages_that_fail(events):
    return {event["Package"] for event in events if event["Action"] == "fail"}


def _tests_that(action, events):
    return sorted(
        f"{each['Package']} {each['Test']}" for each in events if each["Action"] == action and "Test" in each
    )


def go_test(toolchain, tree, *, excluded=None, only=None, seconds=60, reuse_results=True):
    """Test every package. `excluded` is a lock's, and `seconds` is for each test binary.

    `only` has top-level tests as `package Name`, in all packages that have each. Others need only build.
    """
    flags = ["-vet=off", "-json", f"-timeout={seconds}s"]
    if not reuse_results:
        flags.append("-count=1")
    if only:
        flags.append(f"-run={_pattern({test.split()[1] for test in only})}")
    runs = [_go(toolchain, tree, "test", *flags, *each) for each in _selections(toolchain, tree, excluded)]
    events = [event for run in runs for event in _events(run)]
    output = "".join(event.get("Output", "") for event in events)
    if all(run.succeeded for run in runs):
        outcome = "passes"
    elif any("FailedBuild" in event for event in events):
        outcome = "does not build"
    elif "panic: test timed out" in output or any(run.ending != "exited" or run.truncated for run in runs):
        outcome = "hangs"
    elif only and {test.split()[0] for test in only}.isdisjoint(_packages_that_fail(events)):
        outcome = "passes"
    else:
        outcome = "fails"
    passed = _tests_that("pass", events)
    return Answer(outcome, len(passed), _tests_that("fail", events), passed, output)
