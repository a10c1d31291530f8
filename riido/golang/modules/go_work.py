"""Read and edit a go.work, through the go command."""

from functools import lru_cache
from typing import Any, NamedTuple

from riido.core import records
from riido.core.text import excerpt
from riido.golang.modules import go_mod
from riido.golang.toolchain.releases import Toolchain


class GoWork(NamedTuple):
    """What a go.work says. If the go command refuses the file, it says nothing, and `complaint` tells why."""

    go: str = ""
    # The folders of its modules, and those that stand in for other modules, as they are written.
    uses: tuple[str, ...] = ()
    local_replacements: tuple[str, ...] = ()
    replaced_by_modules: tuple[tuple[str, str], ...] = ()
    complaint: str = ""


@lru_cache(256)
def read(toolchain: Toolchain, text: bytes) -> GoWork:
    if not text:
        return GoWork()
    outcome = go_mod.edit(toolchain, "work", text, "-json")
    if not outcome.succeeded:
        return GoWork(complaint=excerpt(outcome.stderr))
    # `go help work edit` gives the keys.
    printed = records.parse(outcome.stdout, dict[str, Any])
    return GoWork(
        go=printed.get("Go", ""),
        uses=tuple(each["DiskPath"] for each in printed.get("Use") or ()),
        local_replacements=tuple(folder for _, folder in go_mod.replaced_by_folders(printed)),
        replaced_by_modules=go_mod.replaced_by_modules(printed),
    )


def formatted(toolchain: Toolchain, text: bytes) -> bytes:
    """The file as the go command writes it, or as it is if the go command refuses it."""
    outcome = go_mod.edit(toolchain, "work", text, "-print")
    return outcome.stdout if outcome.succeeded else text


def with_language(toolchain: Toolchain, text: bytes, language: str) -> bytes:
    """The file with this go line. One that the go command refuses stays as it is, for the build to report."""
    outcome = go_mod.edit(toolchain, "work", text, f"-go={language}", "-print")
    return outcome.stdout if outcome.succeeded else text
