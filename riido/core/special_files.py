"""What a tree holds besides the content of its files: symbolic links and executable bits.

No link of a `SpecialFiles` leads out of its tree, and none lies below another.
"""

import os
import stat
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from riido.core import files, git, limits
from riido.core.records import SparseRecord

# Linux follows this many links in one path, and stores a target of this many bytes.
_MOST_HOPS = 40
_LONGEST_TARGET = 4095


class _LeadsOut(Exception):
    pass


def _follow(links: Mapping[str, str], name: str) -> str | None:
    """None for a loop. A part that is no link counts as a folder, since a candidate could make it one."""
    reached: list[str] = []
    pending = name.split("/")[::-1]
    hops = 0
    while pending:
        part = pending.pop()
        if part == "..":
            if not reached:
                raise _LeadsOut
            reached.pop()
        elif part not in ("", "."):
            target = links.get("/".join([*reached, part]))
            if target is None:
                reached.append(part)
                continue
            if target.startswith("/"):
                raise _LeadsOut
            hops += 1
            if hops > _MOST_HOPS:
                return None
            pending += target.split("/")[::-1]
    return "/".join(reached)


def _fault(links: Mapping[str, str], name: str) -> str | None:
    """Why a link cannot be kept."""
    target = links[name]
    if not files.is_inside(name) or any(folder in links for folder in files.folders_of(name)):
        return "it is a link that does not lie in a folder of the source"
    data = os.fsencode(target)
    if not 0 < len(data) <= _LONGEST_TARGET or b"\0" in data or data.decode(errors="replace") != target:
        return f"it is a link whose target is not a UTF-8 path of 1 to {_LONGEST_TARGET:,} bytes"
    if target.startswith("/"):
        return f"it is a link to the absolute path {target}"
    try:
        _follow(links, name)
    except _LeadsOut:
        return f"it is a link to {target}, which leads out of the source"
    return None


def resolve(links: Mapping[str, str], name: str) -> str | None:
    """The name that this one comes to when each link is followed. None if it loops or leads out."""
    try:
        return _follow(links, name)
    except _LeadsOut:
        return None


def is_at_or_below(name: str, places: Container[str]) -> bool:
    return name in places or any(folder in places for folder in files.folders_of(name))


class SpecialFiles(SparseRecord):
    """Names are relative to the tree's root."""

    # Symbolic links that stay inside the tree, each with its target as it is written.
    links: dict[str, str] = Field(default_factory=dict)
    executables: list[str] = Field(default_factory=list)
    # Other links, submodules and the like, each with the reason.
    left_out: dict[str, str] = Field(default_factory=dict)
    # In a lock: those of the source alone, if the contract or the reference makes a difference.
    source: "SpecialFiles | None" = None

    @model_validator(mode="after")
    def _require_inside(self) -> Self:
        for name in self.links:
            if fault := _fault(self.links, name):
                raise ValueError(f"{name}: {fault}")
        return self

    @property
    def of_source(self) -> "SpecialFiles":
        return self if self.source is None else self.source

    def only(self, is_wanted: Callable[[str], bool]) -> "SpecialFiles":
        return confined(
            {name: target for name, target in self.links.items() if is_wanted(name)},
            filter(is_wanted, self.executables),
            {name: why for name, why in self.left_out.items() if is_wanted(name)},
        )

    def write_to(self, root: Path) -> None:
        """Give the links, and the bits of the files that are there, to a folder of regular files."""
        for name in filter(files.is_inside, self.executables):
            if (root / name).is_file():
                (root / name).chmod(0o755)
        # Last, so that nothing is ever written through one.
        for name, target in self.links.items():
            files.make_folder((root / name).parent)
            (root / name).symlink_to(target)


# Validating it would build the record's schema as this module loads.
NONE = SpecialFiles.model_construct()


def confined(
    links: Mapping[str, str], executables: Iterable[str], left_out: Mapping[str, str]
) -> SpecialFiles:
    """Keep the links that stay inside the tree, and name the others."""
    files.require_utf8_names([*links, *left_out])
    limits.TREE_LINKS.check(len(links), "the source")
    faults = {name: fault for name in links if (fault := _fault(links, name))}
    if faults:
        # A loop that has lost a link may now lead out.
        kept = {name: target for name, target in links.items() if name not in faults}
        return confined(kept, executables, {**left_out, **faults})
    return SpecialFiles(
        links=dict(sorted(links.items())),
        executables=sorted(set(executables)),
        left_out=dict(sorted(left_out.items())),
    )


def of_entries(entries: Iterable[tuple[str, os.DirEntry[str]]]) -> SpecialFiles:
    """Those among what `files.walk` yields. As in Git, the owner's bit makes a file executable."""
    links, executables, left_out = {}, [], {}
    for name, entry in entries:
        if entry.is_symlink():
            links[name] = os.readlink(entry.path)
        elif not entry.is_file():
            left_out[name] = "it is a pipe, a socket or a device"
        elif entry.stat().st_mode & stat.S_IXUSR:
            executables.append(name)
    return confined(links, executables, left_out)


def of_commit(repository: Path, commit: str, folder: str = "") -> SpecialFiles:
    """Those of the tree that `git.read_tree` reads."""
    entries = git.list_tree(repository, commit, folder)
    linked = {name: entry for name, entry in entries.items() if entry.is_link}
    limits.TREE_BYTES.check(sum(entry.size for entry in linked.values()), f"commit {commit[:12]}")
    targets = git.read_entries(repository, commit, linked) if linked else {}
    return confined(
        {name: os.fsdecode(target) for name, target in targets.items()},
        (name for name, entry in entries.items() if entry.is_executable),
        {name: "it is a submodule" for name, entry in entries.items() if entry.is_submodule},
    )
