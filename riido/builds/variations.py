"""Changes to the conditions of a build, none of which may reach its executables."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT, SOURCE
from riido.sandbox import Job

# Each names a change from the usual conditions. `--check` makes them all at once.
VARIATIONS = ("empty cache", "path", "time zone", "locale", "umask", "user", "CPU count", "environment")
_ELSEWHERE = "/home/other/a much longer path/é"
_OTHER_USER = 4242
_OTHER_HOME = "/home/other"
# Each of these changes an executable or breaks the build, unless the recipe's environment overrides it.
_HOSTILE_VARIABLES = {
    "CC": "/bin/false",
    "CGO_ENABLED": "1",
    "GO111MODULE": "off",
    "GOAMD64": "v3",
    "GOARCH": "386",
    "GOARM64": "v9.0",
    "GOCOMPILEDEBUG": "checkptr=1",
    "GOEXPERIMENT": "fieldtrack",
    "GOFIPS140": "latest",
    "GOFLAGS": "-tags=hostile -ldflags=-s",
    "GOOS": "plan9",
    "GOTOOLCHAIN": "hostile",
    "GOWORK": "/go.work",
    "GO_EXTLINK_ENABLED": "1",
    "HOME": _OTHER_HOME,
    "SOURCE_DATE_EPOCH": "86400",
}
_HOSTILE_FILES = {
    "/go.work": b"not a workspace\n",
    f"{_OTHER_HOME}/.config/go/env": b"GOFLAGS=-tags=hostile\nGOEXPERIMENT=fieldtrack\n",
    f"{_OTHER_HOME}/.config/go/telemetry/mode": b"off\n",
}
_VARIABLES_BY_VARIATION = {
    "time zone": {"TZ": "Pacific/Kiritimati"},
    "locale": {"LANG": "tr_TR.UTF-8", "LC_ALL": "tr_TR.UTF-8"},
    "user": {"USER": "other", "LOGNAME": "other"},
    "environment": _HOSTILE_VARIABLES,
}


def _moved_path(path: str) -> str:
    for root in GOROOT, GOCACHE, GOMODCACHE, SOURCE:
        if path == root or path.startswith(f"{root}/"):
            return _ELSEWHERE + path
    return path


def _moved(job: Job) -> Job:
    program, *arguments = job.argv
    env = {name: _moved_path(value) for name, value in job.env.items()}
    env["TMPDIR"] = f"{_ELSEWHERE}/tmp"
    return job._replace(
        argv=[_moved_path(program), *arguments],
        mounts=[mount._replace(target=_moved_path(mount.target)) for mount in job.mounts],
        env=env,
        cwd=_moved_path(job.cwd),
        scratch=[env["TMPDIR"]],
    )


def varied(job: Job, variations: Sequence[str]) -> Job:
    """Apply the variations that are settings of the sandbox. The job's own variables win."""
    inherited: dict[str, str] = {}
    for name in variations:
        inherited |= _VARIABLES_BY_VARIATION.get(name, {})
    if "path" in variations:
        job = _moved(job)
    if "umask" in variations:
        job = job._replace(umask=0o077)
    if "user" in variations:
        job = job._replace(user=_OTHER_USER)
    if "CPU count" in variations and len(os.sched_getaffinity(0)) == 1:
        # No processor can be taken away, so Go is told that it has more.
        inherited["GOMAXPROCS"] = "2"
    if "environment" in variations:
        job = job._replace(files=_HOSTILE_FILES)
    return job._replace(env={**inherited, **job.env})


@contextmanager
def varied_processors(variations: Sequence[str], turn: int) -> Iterator[None]:
    """Give this thread's children half of the processors. Targets take turns, so both halves work."""
    processors = sorted(os.sched_getaffinity(0))
    half = processors[turn % 2 :: 2]
    if "CPU count" in variations and half:
        os.sched_setaffinity(0, half)
    try:
        yield
    finally:
        os.sched_setaffinity(0, processors)
