"""Run one test binary in a sandbox of its own."""

import re
import stat
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core import cache, files
from riido.core.errors import Unavailable
from riido.core.text import excerpt
from riido.golang.command import ENVIRONMENT, GOCACHE, GOROOT, SOURCE
from riido.golang.testing import channel, results, system
from riido.golang.testing.channel import EventKind, RunSettings
from riido.golang.testing.results import RunResults
from riido.sandbox import Job, Mount, shortages

# Code under test may run its binary, but not read the tests' literals out of it.
_RUN_ONLY = 0o111
_DRIVER_FAILED = 3
# Programs tell that `go test` started them by a path like this.
_BINARY_FOLDER = "/tmp/go-build1/b001"
# As `go test` passes them. driver/testing.go.txt restores them after start-up, and starts no timer.
_ARGUMENTS = ("-test.paniconexit0", "-test.timeout=10m0s")
# Tests see these, and some rely on Go's defaults. The sandbox keeps them offline anyway.
_LEFT_AT_DEFAULT = ("GOENV", "GOFLAGS", "GOPROXY", "GOWORK")
# See driver/outside.go.txt.
_LOOKUPS = "/riido/lookups"


class BuiltTests(NamedTuple):
    """A package's test binary, built with riido's driver, and what it sees when it runs."""

    program: Path
    package: str
    # The package's folder in the sandbox.
    folder: str
    tree: Path
    changed_files: Collection[str]
    goroot: Path
    # The module cache, as far as the binary is built from it.
    modules: Sequence[Mount]
    race: bool
    uses_c_library: bool
    # Variables with which a go command that the tests start builds the module as riido did.
    go_settings: Mapping[str, str]
    # The C compiler's own folders, if it is not the system's.
    compiler: Sequence[Mount] = ()


def binary_name(package: str) -> str:
    """As `go test -c` names a binary: by the last part of the path that is no major version."""
    parts = package.split("/")
    if len(parts) > 1 and re.fullmatch(r"v(?:[2-9]|[1-9][0-9]+)", parts[-1]):
        parts.pop()
    return f"{parts[-1]}.test"


def _variables(tests: BuiltTests, settings: RunSettings, system_path: list[str]) -> dict[str, str]:
    env = {name: value for name, value in ENVIRONMENT.items() if name not in _LEFT_AT_DEFAULT}
    env |= {**tests.go_settings, "HOME": "/tmp", "USER": "nobody"}
    search_path = [f"{GOROOT}/bin", *system_path]
    if settings.watched_programs:
        search_path.insert(0, _LOOKUPS)
    env["PATH"] = ":".join(search_path)
    env["GOCACHE"] = GOCACHE if settings.go_cache else "/tmp/gocache"
    if "c_compiler" in settings.surroundings.needs:
        # The go command then uses cgo if it finds a C compiler.
        del env["CGO_ENABLED"]
    if tests.race:
        # By default the race detector waits a second before it lets a program exit.
        env["GORACE"] = "atexit_sleep_ms=0"
    return env


def _path_inside(tests: BuiltTests) -> str:
    return f"{_BINARY_FOLDER}/{binary_name(tests.package)}"


def _job(tests: BuiltTests, settings: RunSettings, writable: str, descriptor: int) -> Job:
    needs = settings.surroundings.needs
    program = _path_inside(tests)
    argv = [program, *_ARGUMENTS]
    # The writable folder starts empty, and the driver fills it from the original.
    mounts = [Mount(tests.program, program), Mount(tests.tree, "/riido/original")]
    scratch = [writable]
    if writable != SOURCE:
        mounts.append(Mount(tests.tree, SOURCE))
    # Tests may load time zones, and call the go command.
    mounts += [Mount(tests.goroot, GOROOT), *tests.modules, *tests.compiler, *settings.go_cache]
    programs = system.ProgramPlaces([], [], {})
    if "programs" in needs:
        programs = system.place(settings.surroundings.programs)
    host_programs = tests.uses_c_library or "programs" in needs
    made_up = {}
    if "system_files" in needs:
        mounts += system.file_mounts(beside_programs=host_programs)
        scratch.append("/var/tmp")
        made_up = system.MADE_UP_FILES
    if settings.watched_programs:
        scratch.append(_LOOKUPS)
    return Job(
        argv,
        [*mounts, *programs.mounts],
        _variables(tests, settings, programs.search_path)
        | {"RIIDO_CHANNEL": "\n".join([str(descriptor), *argv])},
        writable,
        settings.limits,
        scratch=scratch,
        files=made_up,
        links=programs.links,
        pass_fds=[descriptor],
        host_programs=host_programs,
        low_ports="low_ports" in needs,
        may_be_abandoned=True,
    )


def _make_run_only(program: Path) -> None:
    """A needless change would make the cache hash the file again."""
    if program.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
        program.chmod(_RUN_ONLY)


def readable_copy(program: Path, copy: Path) -> None:
    """Other runs share the file itself. Even its owner has to allow reading first."""
    with cache.exclusive("readable-binary"):
        program.chmod(_RUN_ONLY | stat.S_IRUSR)
        try:
            content = program.read_bytes()
        finally:
            program.chmod(_RUN_ONLY)
    files.write_new(copy, content, 0o555)


def run_tests(tests: BuiltTests, settings: RunSettings) -> RunResults:
    """Tests that need their binary must be given a `readable_copy` of it."""
    needs = settings.surroundings.needs
    if "test_binary" not in needs:
        _make_run_only(tests.program)
    # Git refuses a repository that another user owns.
    writable = SOURCE if "writable_module" in needs or "repository" in needs else tests.folder
    counters = shortages.counters()
    encoded = channel.encode_settings(
        settings, writable, tests.folder, tests.changed_files, _path_inside(tests)
    )
    with channel.opened(encoded) as shared:
        outcome = sandbox.run(_job(tests, settings, writable, shared.descriptor))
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
