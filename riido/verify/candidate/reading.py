"""Read a candidate, a folder or a patch, as its differences from the base."""

import codecs
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from riido.core import files
from riido.core.limits import MIB
from riido.core.special_files import is_at_or_below, resolve
from riido.core.text import as_unix
from riido.patch import limits
from riido.patch.apply import LINK, UNREAD, Edits, Opaque, edits_of
from riido.patch.diffs import diff
from riido.patch.modes import modes_of

# A folder, a patch file, or a patch.
Candidate = Path | bytes
# What a build or a test left in a folder must not take its patch past a limit.
_ROOM_FOR_OTHER_FILES = 8 * MIB


def clean(name: str, data: bytes) -> bytes:
    """Go source as the compiler reads it, whichever editor saved it."""
    return as_unix(data) if name.endswith(".go") else data


def _is_same(before: bytes, after: bytes) -> bool:
    """A file that differs only as a Windows checkout does is unchanged."""
    if before == after:
        return True
    is_binary = b"\0" in before
    return not is_binary and as_unix(before) == as_unix(after)


def _may_be_same(before: bytes | None, size: int) -> bool:
    """A Windows checkout at most doubles a file, and adds a byte-order mark."""
    return before is not None and size <= 2 * len(before) + len(codecs.BOM_UTF8)


def _folder_edits(
    base: Mapping[str, bytes], folder: Path, matters: Callable[[str, int], bool], links: Mapping[str, str]
) -> Edits:
    edits: Edits = dict.fromkeys(base)
    total = 0
    for name, entry in files.walk(folder):
        if entry.is_symlink() and os.readlink(entry.path) == links.get(name):
            continue
        if not entry.is_file(follow_symlinks=False):
            edits[name] = LINK
            continue
        size = entry.stat().st_size
        before = base.get(name)
        may_be_copy = bool(links) and size <= MIB and is_at_or_below(name, links)
        if not (matters(name, size) or _may_be_same(before, size) or may_be_copy):
            edits[name] = UNREAD
            continue
        limits.CHANGED_BYTES.check(total + size, folder)
        # The folder may still be changing: never follow a link, nor wait on a pipe.
        with open(os.open(entry.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(size)
        if data == before:
            del edits[name]
        else:
            edits[name] = data
            total += size
    return edits


def _patch_edits(
    base: Mapping[str, bytes], patch: bytes, matters: Callable[[str], bool], links: Mapping[str, str]
) -> Edits:
    edits = edits_of(base, patch, matters)
    if any(edits.get(name) == LINK for name in links):
        for name, target in modes_of(base, patch).links.items():
            if links.get(name) == target:
                del edits[name]
    return edits


def _is_copy_of_link(name: str, edits: Edits, base: Mapping[str, bytes], links: Mapping[str, str]) -> bool:
    """Git on Windows writes a link's target into a file. `zip` and `diff -r` follow the link."""
    edit = edits[name]
    if name in links and edit == os.fsencode(links[name]):
        return True
    real = resolve(links, name)
    if real is None or edit == LINK:
        return False
    if isinstance(edit, Opaque):
        return real in edits
    original = edits.get(real, base.get(real))
    return isinstance(original, bytes) and edit is not None and _is_same(original, edit)


def _around_links(edits: Edits, base: Mapping[str, bytes], links: Mapping[str, str]) -> Edits:
    """The task's links stay as they are, since tests may read through them. No file takes one's place."""
    holding = {folder for name in links for folder in files.folders_of(name)}
    found: Edits = {}
    for name, edit in edits.items():
        if edit is None or not (name in holding or is_at_or_below(name, links)):
            found[name] = edit
        elif not _is_copy_of_link(name, edits, base, links):
            found[name] = LINK
    return found


def read(
    base: Mapping[str, bytes],
    candidate: Candidate,
    matters: Callable[[str], bool],
    links: Mapping[str, str] = {},
) -> Edits:
    """Files that do not matter are named, but may not be read. Raises `PatchMismatch` for a damaged patch."""
    if isinstance(candidate, Path) and candidate.is_dir():
        edits = _folder_edits(base, candidate, lambda name, _: matters(name), links)
    else:
        patch = candidate if isinstance(candidate, bytes) else files.read_bytes(candidate, limits.PATCH)
        edits = _patch_edits(base, patch, matters, links)
    if links:
        edits = _around_links(edits, base, links)
    found: Edits = {}
    for name, edit in sorted(edits.items()):
        if not isinstance(edit, bytes):
            if edit is not None or name in base:
                found[name] = edit
        elif name not in base or not _is_same(base[name], edit):
            found[name] = clean(name, edit)
    return found


def capture(
    base: Mapping[str, bytes],
    folder: Path,
    links: Mapping[str, str] = {},
    matters: Callable[[str], bool] = lambda name: name.endswith(".go"),
) -> bytes:
    """The patch that turns the base into the folder. Of new files that do not matter, some are only named."""
    room = _ROOM_FOR_OTHER_FILES

    def is_carried(name: str, size: int) -> bool:
        nonlocal room
        if matters(name) or (name in base and size <= MIB):
            return True
        if size > min(MIB, room):
            return False
        room -= size
        return True

    edits = _folder_edits(base, folder, is_carried, links)
    after: dict[str, bytes | Opaque] = {name: edit for name, edit in edits.items() if edit is not None}
    return diff({name: base[name] for name in edits if name in base}, after)
