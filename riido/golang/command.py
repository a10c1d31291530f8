"""The one way to run the go command: in the sandbox, offline, and with none of the caller's settings.

A `GoCommand` describes a job, and `run` runs it. What needs the user's settings is in `host`.
"""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido import sandbox
from riido.core import cache, files
from riido.core.cache import build_caches
from riido.core.digests import key, tree_digest
from riido.core.errors import Unavailable
from riido.core.limits import GIB, MIB
from riido.core.text import excerpt
from riido.golang import faults, gocache
from riido.golang.gocache import BuildCache
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Job, Limits, Mount, Outcome

# The same paths on every machine, so that they can appear in binaries and records.
GOROOT, GOCACHE, GOMODCACHE, SOURCE = "/goroot", "/gocache", "/gomod", "/src"
GO = f"{GOROOT}/bin/go"
# Without HOME, the go command has nowhere to keep telemetry, and starts no process for it.
ENVIRONMENT = {
    "CGO_ENABLED": "0",
    "GOCACHE": GOCACHE,
    "GOENV": "off",
    "GOFLAGS": "-buildvcs=false",
    "GOMODCACHE": GOMODCACHE,
    "GOPATH": "/tmp/gopath",
    "GOPROXY": "off",
    "GOROOT": GOROOT,
    "GOSUMDB": "off",
    "GOTOOLCHAIN": "local",
    "GOWORK": "off",
    "PATH": f"{GOROOT}/bin",
}
LIMITS = Limits(
    3600, 3600, memory_bytes=8 * GIB, processes=8192, scratch_bytes=8 * GIB, output_bytes=256 * MIB
)
# The go command exits with the first when it refuses the source, and with the second for a bad argument.
# Go's runtime exits with the second too, when the command crashes.
BAD_SOURCE, BAD_ARGUMENT = 1, 2


class GoCommand(NamedTuple):
    """The go command, set up for one tree of source."""

    toolchain: Toolchain
    source: Path
    build_cache: BuildCache
    # The module cache, if the module has dependencies.
    modules: cache.Entry | None = None
    # The module's folder in the source.
    folder: str = ""
    # These apply to each of its jobs, as the fields of `Job` with the same names do.
    env: Mapping[str, str] = {}
    mounts: Sequence[Mount] = ()
    files: Mapping[str, bytes] = {}
    host_programs: bool = False

    @property
    def root(self) -> str:
        """The module's folder in the sandbox."""
        return f"{SOURCE}/{self.folder}".rstrip("/")

    def job(self, args: Sequence[str], *mounts: Mount, env: Mapping[str, str] = {}) -> Job:
        """Describe `go ARGS`."""
        seen = [
            Mount(self.toolchain.root, GOROOT),
            Mount(self.source, SOURCE),
            Mount(self.build_cache.path, GOCACHE, "shared"),
            *self.mounts,
            *mounts,
        ]
        if self.modules:
            seen.append(Mount(self.modules.path, GOMODCACHE))
        variables = {**ENVIRONMENT, **self.env, **env}
        return Job(
            [GO, *args],
            seen,
            variables,
            self.root,
            LIMITS,
            files=self.files,
            host_programs=self.host_programs,
        )

    def cached(self, path: str) -> Path:
        """Where a file is on the host, given the path at which the go command sees it in its build cache."""
        return Path(f"{self.build_cache.path}{path.removeprefix(GOCACHE)}")


def _run_once(job: Job) -> Outcome:
    started = time.time()
    outcome = sandbox.run(job)
    for mount in job.mounts:
        if mount.mode == "shared" and mount.source.parent == cache.root() / "gocache":
            build_caches.report_growth(mount.source, started)
            cache.trim_when_due()
    return outcome


def run(job: Job, *, refusals: Collection[int] = (BAD_SOURCE,)) -> Outcome:
    """Run a job of the go command. If the outcome is a failure, the input is at fault.

    `refusals` are the exit codes that the input can cause. Any other failure raises `Unavailable`, and so
    does a refusal while the machine is short of something.
    """
    # The go command also refuses when a compiler that it started is killed, so it gets a second try.
    for _ in range(2):
        outcome = _run_once(job)
        if outcome.succeeded:
            break
        if outcome.exit_code not in refusals:
            raise faults.ended_early("the go command", outcome)
        faults.require_sound_machine(job.limits, host_programs=job.host_programs)
    return outcome


def must_run(job: Job, doing: str) -> Outcome:
    """Run a job that no input should be able to fail."""
    outcome = _run_once(job)
    if not outcome.succeeded:
        said = excerpt(outcome.stderr or outcome.stdout) or outcome.ending
        raise Unavailable("tool_failed", f"could not {doing}: {said}", "Run `riido doctor`.")
    return outcome


def writable_sums(source: Path, name: str, scratch: Path) -> Mount:
    """Show a copy of a go.work.sum, which must exist. The go command adds to it whatever it lacks."""
    copy = scratch / f"sums-{os.urandom(8).hex()}"
    files.write_new(copy, (source / name).read_bytes())
    # Under root the go command is another user.
    copy.chmod(0o666)
    return Mount(copy, f"{SOURCE}/{name}", "shared")


def as_json_array(printed: bytes) -> bytes:
    """With `-json`, the go command prints indented objects one after another."""
    return b"[" + printed.replace(b"}\n{", b"},{") + b"]"


def own_program(
    toolchain: Toolchain, module: Path, package: str, *, keeps_library: bool = True
) -> cache.Entry:
    """Build one of riido's own Go programs, once. The entry holds it under its package's name.

    Go's library is compiled for it as for a build or an audit, and so is of no use to a verdict.
    """
    source = files.read_tree(module)

    def build(entry: Path) -> None:
        with cache.scratch() as folder:
            files.write_tree(folder / "source", source)
            throwaway = BuildCache(files.make_folder(folder / "gocache"))
            build_cache = gocache.shared(toolchain) if keeps_library else throwaway
            go = GoCommand(toolchain, folder / "source", build_cache)
            job = go.job(["build", "-trimpath", "-o", "/out/", package], Mount(entry, "/out", "rw"))
            must_run(job, "build riido's Go helper")

    return cache.entry("programs", key(toolchain.identity, tree_digest(source), package), build)
