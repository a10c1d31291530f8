"""Build an audit's executables. In a folder of them, program N is the file `N`."""

from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from pathlib import Path

from riido.audit.evidence import Build, Plan
from riido.audit.programs.workshop import Workshop
from riido.core import cache, files, records
from riido.core.digests import key, sha256_file
from riido.core.threads import in_background, in_order, processors
from riido.golang.command import GOCACHE

_SECONDS_BETWEEN_LOOKS = 0.002


def make(shop: Workshop, build: Build, folder: Path) -> None:
    def link(number: int) -> None:
        out = files.make_folder(shop.scratch / f"out{number}")
        shop.go("build", *build.flags, "-work", "-o", "/out/program", build.programs[number].main, out=out)
        (out / "program").rename(folder / str(number)).chmod(0o755)

    shop.lay(build.generated)
    # One at a time to begin with, or on an empty cache each would compile Go's library.
    with cache.exclusive("audit-build"):
        link(0)
    list(in_order(link, range(1, len(build.programs)), processors()))


def _compiled_main(shop: Workshop, number: int) -> Path | None:
    """The go command lists the compiled packages for the linker, with the main one first."""
    out = shop.scratch / f"out{number}"
    for listing in out.glob("go-build*/b001/importcfg.link"):
        first, is_whole, _ = listing.read_text().partition("\n")
        archive = first.partition("=")[2]
        inside, outside = (GOCACHE, shop.gocache.path) if archive.startswith(GOCACHE) else ("/out", out)
        return Path(f"{outside}{archive.removeprefix(inside)}") if is_whole else None
    return None


@contextmanager
def making(shop: Workshop, build: Build, folder: Path) -> Iterator[Iterator[Path]]:
    """`make`, beside the caller's work. It yields each compiled main package before it is linked."""

    def wait_for(number: int) -> Path:
        while True:
            futures.wait([building], _SECONDS_BETWEEN_LOOKS)
            has_ended = building.done()
            if archive := _compiled_main(shop, number):
                return archive
            if has_ended:
                building.result()
                raise FileNotFoundError("the go command left no importcfg.link")

    with in_background(lambda: make(shop, build, folder)) as building:
        yield map(wait_for, range(len(build.programs)))


def kept(plan: Plan, fill: Callable[[Path], object]) -> cache.Entry:
    """The executables that `prepare` left for `run`. `fill` makes them if they are gone."""
    return cache.entry("programs", key(plan.toolchain_identity, records.compact(plan.build)), fill)


def digests(build: Build, folder: Path) -> list[str]:
    return [sha256_file(folder / str(number)) for number in range(len(build.programs))]
