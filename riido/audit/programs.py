"""Build an audit's executables. A folder of them has `N` for program N, and `N.a` for its main package."""

import shutil
from collections.abc import Callable
from pathlib import Path

from riido.audit.evidence import Build
from riido.audit.workshop import Workshop
from riido.core import cache, files, records
from riido.core.digests import key, sha256_file
from riido.core.threads import in_order, processors
from riido.golang.command import GOCACHE
from riido.golang.toolchains import Toolchain


def _link(shop: Workshop, build: Build, number: int, folder: Path) -> None:
    out = files.make_folder(shop.scratch / f"out{number}")
    shop.go("build", *build.flags, "-work", "-o", "/out/program", build.programs[number].main, out=out)
    # The linker's list of packages starts with the main one, whether it was compiled now or before.
    archive = next(out.glob("go-build*/b001/importcfg.link")).read_text().split("\n")[0].partition("=")[2]
    inside, outside = (GOCACHE, shop.gocache.path) if archive.startswith(GOCACHE) else ("/out", out)
    shutil.copyfile(f"{outside}{archive.removeprefix(inside)}", folder / f"{number}.a")
    (folder / f"{number}.a").chmod(0o644)
    (out / "program").rename(folder / str(number)).chmod(0o755)


def make(shop: Workshop, build: Build, folder: Path) -> None:
    shop.lay(build.generated)
    # The first by itself, or on an empty cache each would compile Go's library.
    _link(shop, build, 0, folder)
    others = range(1, len(build.programs))
    list(in_order(lambda number: _link(shop, build, number, folder), others, processors()))


def kept(toolchain: Toolchain, build: Build, fill: Callable[[Path], None]) -> cache.Entry:
    """The executables that `prepare` left for `run`. `fill` makes them if they are gone."""
    return cache.entry("programs", key(toolchain.identity, records.compact(build)), fill)


def digests(build: Build, folder: Path) -> list[str]:
    return [sha256_file(folder / str(number)) for number in range(len(build.programs))]
