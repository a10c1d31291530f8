"""Read and edit a go.mod. The go command does both, so riido accepts every spelling that Go does."""

import posixpath
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from riido.core import cache, files, records
from riido.core.text import excerpt
from riido.golang import command, layout
from riido.golang.command import GoCommand
from riido.golang.gocache import BuildCache
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Outcome

# A module without a go line is compiled as this version.
DEFAULT_LANGUAGE = "1.16"
# The go command fills these keys from comments.
_REMARKS = ("Deprecated", "Indirect", "Rationale")


def language_of(version: str) -> str:
    """`1.21` for a go line's `1.21.3` or `1.21rc2`."""
    major, _, rest = (version or DEFAULT_LANGUAGE).partition(".")
    minor = "".join(takewhile(str.isdigit, rest))
    return f"{major}.{minor}"


def version_numbers(version: str) -> list[int]:
    """[1, 21, 3] for `1.21.3` or `go1.21.3`, [1, 21] for `1.21rc2`, and [] for no version."""
    return [int(number) for number in re.findall(r"(?:^|go|\.)(\d+)", version)]


class GoMod(NamedTuple):
    """What a go.mod says. If the go command refuses the file, it says nothing, and `complaint` tells why."""

    path: str = ""
    # The go line's version, or "" without one.
    go: str = ""
    # Each module's path and version.
    requirements: tuple[tuple[str, str], ...] = ()
    # Each module's path, with the folder that stands in for it, as that is written.
    replaced_by_folders: tuple[tuple[str, str], ...] = ()
    # Each module's path, with that of the published module which stands in for it.
    replaced_by_modules: tuple[tuple[str, str], ...] = ()
    # Each directive in one spelling, without its comments. Only for comparing two files.
    statements: tuple[str, ...] = ()
    complaint: str = ""

    @property
    def language(self) -> str:
        return language_of(self.go)

    @property
    def local_replacements(self) -> tuple[str, ...]:
        return tuple(folder for _, folder in self.replaced_by_folders)

    @property
    def other_statements(self) -> set[str]:
        """All but the requirements."""
        return {each for each in self.statements if not each.startswith("Require ")}

    @property
    def required_paths(self) -> tuple[str, ...]:
        return tuple(path for path, _ in self.requirements)


def edit(toolchain: Toolchain, kind: Literal["mod", "work"], text: bytes, *flags: str) -> Outcome:
    """Run `go mod edit` or `go work edit` on a text."""
    with cache.scratch() as folder:
        files.write_tree(folder / "module", {f"go.{kind}": text})
        # It builds nothing, and opening the shared cache would take longer than the command.
        go = GoCommand(toolchain, folder / "module", BuildCache(files.make_folder(folder / "gocache")))
        return command.run(go.job([kind, "edit", *flags, f"go.{kind}"]))


def replaced_by_folders(printed: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each module's path, with the folder that stands in for it."""
    replacements = [each for each in printed.get("Replace") or () if "Version" not in each["New"]]
    return [(each["Old"]["Path"], each["New"]["Path"]) for each in replacements]


def replaced_by_modules(printed: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    replacements = [each for each in printed.get("Replace") or () if "Version" in each["New"]]
    return tuple((each["Old"]["Path"], each["New"]["Path"]) for each in replacements)


def _statements(printed: Mapping[str, Any]) -> tuple[str, ...]:
    found = []
    for directive, value in printed.items():
        entries = value if isinstance(value, list) else [value]
        for entry in filter(None, entries):
            meaning = entry
            if isinstance(entry, dict):
                meaning = {name: entry[name] for name in entry if name not in _REMARKS}
            found.append(f"{directive} {records.compact(meaning).decode()}")
    return tuple(found)


@lru_cache(256)
def read(toolchain: Toolchain, text: bytes) -> GoMod:
    """Ask the go command, once for each text: most commits of a history share their go.mod."""
    if not text:
        return GoMod()
    outcome = edit(toolchain, "mod", text, "-json")
    if not outcome.succeeded:
        return GoMod(complaint=excerpt(outcome.stderr))
    # `go help mod edit` gives the keys.
    printed = records.parse(outcome.stdout, dict[str, Any])
    return GoMod(
        path=printed["Module"]["Path"],
        go=printed.get("Go", ""),
        requirements=tuple((each["Path"], each["Version"]) for each in printed.get("Require") or ()),
        replaced_by_folders=tuple(replaced_by_folders(printed)),
        replaced_by_modules=replaced_by_modules(printed),
        statements=_statements(printed),
    )


def with_language(toolchain: Toolchain, text: bytes, language: str) -> bytes:
    """The file with this go line. One that the go command refuses stays as it is, for the build to report."""
    outcome = edit(toolchain, "mod", text, f"-go={language}", "-print")
    return outcome.stdout if outcome.succeeded else text


class GoMods:
    """The go.mod files of a tree. Each is read when it is first needed."""

    def __init__(self, tree: Mapping[str, bytes], read: Callable[[bytes], GoMod]) -> None:
        self._tree, self._read = tree, read
        self._known: dict[str, GoMod] = {}

    def root_of(self, folder: str) -> str:
        return layout.module_root(self._tree, folder)

    def holding(self, folder: str) -> GoMod:
        """That of the module to which a folder belongs. Outside any module, one that says nothing."""
        root = self.root_of(folder)
        if root not in self._known:
            self._known[root] = self._read(self._tree.get(posixpath.join(root, "go.mod"), b""))
        return self._known[root]

    def import_path(self, folder: str) -> str:
        inside = folder.removeprefix(self.root_of(folder)).lstrip("/")
        return f"{self.holding(folder).path}/{inside}".rstrip("/")
