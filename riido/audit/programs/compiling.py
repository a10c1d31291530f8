"""Build an audit's executables. In a folder of them, program N is the file `N`."""

from collections.abc import Callable
from pathlib import Path

from riido.audit.formats.plan import AuditBuild, AuditPlan
from riido.audit.programs.module_copy import ModuleCopy
from riido.core import cache, records
from riido.core.digests import key, sha256_file
from riido.core.system.threads import in_order, processors
from riido.sandbox import Mount


def executables(build: AuditBuild, folder: Path) -> list[Path]:
    return [folder / str(number) for number in range(len(build.programs))]


def digests(build: AuditBuild, folder: Path) -> list[str]:
    return [sha256_file(path) for path in executables(build, folder)]


def compile_programs(copy: ModuleCopy, build: AuditBuild) -> list[Path]:
    """Compile into Go's build cache. Return where each program's main package is in it."""
    copy.add(build.generated)
    mains = [program.main for program in build.programs]
    # One audit at a time, or on an empty cache each would compile Go's library.
    with cache.exclusive("audit-build"):
        listing = copy.go(["list", "-export", *build.flags, "-f={{.Export}}", "--", *mains])
    return [copy.command.cached(path) for path in listing.decode().splitlines()]


def link_programs(copy: ModuleCopy, build: AuditBuild, folder: Path) -> None:
    """Put the executables in `folder`, after `compile_programs`."""

    def link(number: int) -> Path:
        with cache.scratch() as out:
            args = ["build", *build.flags, "-o", "/out/program", build.programs[number].main]
            copy.go(args, Mount(out, "/out", "rw"))
            return (out / "program").rename(folder / str(number))

    for executable in in_order(link, range(len(build.programs)), processors()):
        executable.chmod(0o755)


def kept(plan: AuditPlan, fill: Callable[[Path], object]) -> cache.Entry:
    """The executables that `prepare` left for `run`. `fill` makes them if they are gone."""
    return cache.entry("programs", key(plan.toolchain_identity, records.compact(plan.build)), fill)
