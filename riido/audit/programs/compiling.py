"""Build an audit's executables. In a folder of them, program N is the file `N`."""

from collections.abc import Callable
from pathlib import Path

from riido.audit.formats.plan import AuditBuild, AuditPlan
from riido.audit.programs.workshop import Workshop
from riido.core import cache, files, records
from riido.core.digests import key, sha256_file
from riido.core.threads import in_order, processors
from riido.golang.command import GOCACHE


def make(shop: Workshop, build: AuditBuild, folder: Path) -> None:
    def link(number: int) -> None:
        out = files.make_folder(shop.scratch / f"out{number}")
        shop.go("build", *build.flags, "-work", "-o", "/out/program", build.programs[number].main, out=out)
        (out / "program").rename(folder / str(number)).chmod(0o755)

    shop.lay(build.generated)
    # One at a time to begin with, or on an empty cache each would compile Go's library.
    with cache.exclusive("audit-build"):
        link(0)
    list(in_order(link, range(1, len(build.programs)), processors()))


def compiled_main(shop: Workshop, number: int) -> Path:
    """A program's compiled main package, after `make`. The go command lists it first for the linker."""
    out = shop.scratch / f"out{number}"
    (listing,) = out.glob("go-build*/b001/importcfg.link")
    archive = listing.read_text().partition("\n")[0].partition("=")[2]
    if archive.startswith(GOCACHE):
        return shop.command.cached(archive)
    return out / archive.removeprefix("/out/")


def kept(plan: AuditPlan, fill: Callable[[Path], object]) -> cache.Entry:
    """The executables that `prepare` left for `run`. `fill` makes them if they are gone."""
    return cache.entry("programs", key(plan.toolchain_identity, records.compact(plan.build)), fill)


def digests(build: AuditBuild, folder: Path) -> list[str]:
    return [sha256_file(folder / str(number)) for number in range(len(build.programs))]
