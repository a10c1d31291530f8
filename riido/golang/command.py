"""Run the go command and its tools in the sandbox, where none of the caller's settings exist."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from riido import sandbox
from riido.core import cache, files
from riido.core.digests import key, tree_digest
from riido.core.errors import Unavailable
from riido.core.limits import GIB, MIB
from riido.core.text import excerpt
from riido.golang.gocache import open_gocache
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


def build_cache(toolchain: Toolchain) -> cache.Entry:
    """Go's build cache. Only the go command may have it mounted: never a job that runs what was built."""
    return open_gocache(toolchain.identity.removeprefix("blake3:"))


def go_job(
    toolchain: Toolchain,
    args: Sequence[str],
    *,
    source: Path,
    gocache: Path,
    modules: Path | None = None,
    mounts: Sequence[Mount] = (),
    env: Mapping[str, str] | None = None,
) -> Job:
    """Describe `go ARGS` in the module at `source`, offline."""
    seen = [Mount(toolchain.root, GOROOT), Mount(source, SOURCE), Mount(gocache, GOCACHE, "shared"), *mounts]
    seen += [Mount(modules, GOMODCACHE)] if modules else []
    return Job([GO, *args], seen, {**ENVIRONMENT, **(env or {})}, SOURCE, LIMITS)


def must_run(job: Job, doing: str) -> Outcome:
    """Run a job that no input should be able to fail."""
    outcome = sandbox.run(job)
    if not outcome.succeeded:
        said = excerpt(outcome.stderr or outcome.stdout) or outcome.ending
        raise Unavailable("tool_failed", f"could not {doing}: {said}", "Run `riido doctor`.")
    return outcome


def own_program(toolchain: Toolchain, module: Path, package: str) -> cache.Entry:
    """Build one of riido's own Go programs, once. The entry holds it under its package's name."""
    source = files.read_tree(module)

    def build(entry: Path) -> None:
        gocache = build_cache(toolchain)
        with cache.scratch() as folder:
            files.write_tree(folder, source)
            args, out = ["build", "-trimpath", "-o", "/out/", package], [Mount(entry, "/out", "rw")]
            must_run(
                go_job(toolchain, args, source=folder, gocache=gocache.path, mounts=out),
                "build riido's Go helper",
            )

    return cache.entry("programs", key(toolchain.identity, tree_digest(source), package), build)
