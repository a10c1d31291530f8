"""Run one test binary in a sandbox of its own."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core.errors import Unavailable
from riido.core.text import excerpt
from riido.golang.command import ENVIRONMENT, GOMODCACHE, GOROOT, SOURCE
from riido.golang.testing import channel, results
from riido.golang.testing.channel import EventKind, RunSettings
from riido.golang.testing.results import RunResults
from riido.sandbox import Job, Limits, Mount, shortages

# Code under test may run its binary, but not read the tests' literals out of it.
_RUN_ONLY = 0o111
_DRIVER_FAILED = 3


class BuiltTests(NamedTuple):
    """A package's test binary, built with riido's driver, and what it sees when it runs."""

    program: Path
    package: str
    # The package's folder in the sandbox.
    folder: str
    tree: Path
    changed_files: Collection[str]
    goroot: Path
    modules: Path
    race: bool
    uses_c_library: bool
    # Variables with which a go command that the tests start builds the module as riido did.
    go_settings: Mapping[str, str]


def binary_name(package: str) -> str:
    """As `go test -c` names a binary: by the last part of the path that is no major version."""
    parts = package.split("/")
    if len(parts) > 1 and re.fullmatch(r"v(?:[2-9]|[1-9][0-9]+)", parts[-1]):
        parts.pop()
    return f"{parts[-1]}.test"


def _job(tests: BuiltTests, limits: Limits, descriptor: int) -> Job:
    program = f"/riido/{tests.package.rpartition('/')[2]}.test"
    # The package's own folder is empty and writable, and the driver fills it from the original.
    mounts = [Mount(tests.program, program), Mount(tests.tree, "/riido/original")]
    # Tests may read other packages' files, load time zones, and call the go command.
    mounts += [Mount(tests.goroot, GOROOT), Mount(tests.modules, GOMODCACHE)]
    if tests.folder != SOURCE:
        mounts.append(Mount(tests.tree, SOURCE))
    env = ENVIRONMENT | {"GOCACHE": "/tmp/gocache", "HOME": "/tmp", "RIIDO_CHANNEL": str(descriptor)}
    if tests.race:
        # By default the race detector waits a second before it lets a program exit.
        env["GORACE"] = "atexit_sleep_ms=0"
    # With no -test.timeout there is no timer, so Go itself reports a deadlock at once.
    # driver/testing.go.txt restores these arguments after start-up.
    argv = [program, "-test.paniconexit0"]
    return Job(
        argv,
        mounts,
        env,
        tests.folder,
        limits,
        scratch=[tests.folder],
        pass_fds=[descriptor],
        host_programs=tests.uses_c_library,
    )


def run_tests(tests: BuiltTests, settings: RunSettings) -> RunResults:
    tests.program.chmod(_RUN_ONLY)
    counters = shortages.counters()
    with channel.opened(channel.encode_settings(settings, tests.folder, tests.changed_files)) as shared:
        outcome = sandbox.run(_job(tests, settings.limits, shared.descriptor))
        events = shared.events()
    # Before the driver is ready, code under test can panic or spin, but cannot choose an exit code.
    if outcome.exit_code == _DRIVER_FAILED and not any(event.kind == EventKind.READY for event in events):
        raise Unavailable("no_sandbox", excerpt(outcome.stderr), "riido needs Linux 5.14 or later.")
    found = results.from_events(tests.package, outcome, events)
    # The sandbox looks for a shortage only after a failing exit code, which a forgiving run does not have.
    if found.failed and outcome.succeeded:
        shortages.require_none_since(counters)
        shortages.require_limits(settings.limits, host_programs=tests.uses_c_library)
    return found
