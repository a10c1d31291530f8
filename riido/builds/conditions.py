"""The conditions that a build runs under, and the variations that must not reach its executables."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from riido.golang.command import GOCACHE, GOMODCACHE, GOROOT, SOURCE
from riido.sandbox import Job

# Each names a change from the usual conditions. `--check` makes them all at once.
VARIATIONS = ("empty cache", "path", "time zone", "locale", "umask", "user", "CPU count", "environment")
OUTPUT = "/out"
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


def _moved(job: Job) -> Job:
    def move(path: str) -> str:
        is_ours = any(f"{path}/".startswith(f"{root}/") for root in (GOROOT, GOCACHE, GOMODCACHE, SOURCE))
        return _ELSEWHERE + path if is_ours else path

    return job._replace(
        argv=[move(job.argv[0]), *job.argv[1:]],
        mounts=[mount._replace(target=move(mount.target)) for mount in job.mounts],
        env={name: move(value) for name, value in job.env.items()} | {"TMPDIR": f"{_ELSEWHERE}/tmp"},
        cwd=move(job.cwd),
        scratch=[f"{_ELSEWHERE}/tmp"],
    )


def varied(job: Job, variations: Sequence[str]) -> Job:
    """Apply the variations that are settings of the sandbox. The job's own variables win."""
    inherited: dict[str, str] = {}
    changes: Mapping[str, Mapping[str, str]] = {
        "time zone": {"TZ": "Pacific/Kiritimati"},
        "locale": {"LANG": "tr_TR.UTF-8", "LC_ALL": "tr_TR.UTF-8"},
        "user": {"USER": "other", "LOGNAME": "other"},
        "environment": _HOSTILE_VARIABLES,
    }
    for name in variations:
        inherited |= changes.get(name, {})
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
def processors(variations: Sequence[str], turn: int) -> Iterator[None]:
    """Give this thread's children half of the processors. Targets take turns, so both halves work."""
    everyone = sorted(os.sched_getaffinity(0))
    if "CPU count" in variations:
        os.sched_setaffinity(0, everyone[turn % 2 :: 2] or everyone)
    try:
        yield
    finally:
        os.sched_setaffinity(0, everyone)
