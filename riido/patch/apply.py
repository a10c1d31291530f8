"""Apply a patch to files in memory. No path in it ever reaches a file system."""

from collections import ChainMap, Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.core.files import is_inside
from riido.patch import limits
from riido.patch.binary import apply_binary
from riido.patch.hunks import Budget, Mismatch
from riido.patch.placing import apply_text
from riido.patch.reader import FilePatch, read_patch


class Opaque(NamedTuple):
    """A change that gives no regular file's bytes. It matters only where the file does."""

    why: str


LINK = Opaque("it is a link or a special file")
UNREAD = Opaque("the patch leaves out its binary content")
# What each changed name now holds. None stands for a deleted file.
Edits = dict[str, bytes | Opaque | None]


def _with_hunks(file: FilePatch, before: bytes, budget: Budget) -> bytes:
    return apply_text(before, file.hunks, budget, old_blob=file.old_blob, had_crlf=file.had_crlf)


def _only_adds(file: FilePatch) -> bool:
    return len(file.hunks) == 1 and file.hunks[0].body.startswith(b"+") and not file.hunks[0].old_start


def _patched(
    file: FilePatch, before: bytes | Opaque | None, matters: bool, budget: Budget
) -> bytes | Opaque | None:
    if file.deletes:
        if isinstance(before, bytes) and file.hunks and _with_hunks(file, before, budget):
            raise Mismatch("the file holds more than the patch deletes")
        if before is None and not file.is_link:
            raise Mismatch("there is no such file")
        return None
    if file.is_link:
        return LINK
    if file.creates and before is not None:
        raise Mismatch("the file already exists")
    if isinstance(before, Opaque):
        return before
    if before is None and not (file.creates or _only_adds(file)):
        raise Mismatch("there is no such file")
    if file.binary is not None:
        return apply_binary(before or b"", file.binary) if file.binary and matters else UNREAD
    return _with_hunks(file, before or b"", budget) if file.hunks else before or b""


def _from_module(files: list[FilePatch], tree: Mapping[str, bytes]) -> list[FilePatch]:
    """A patch made above the module has a folder before every name, and edits no file that exists."""
    edited = [file.origin or file.name for file in files if not file.creates]
    if edited and not any(name in tree for name in edited):
        for slash in (index for index, letter in enumerate(edited[0], 1) if letter == "/"):
            prefix = edited[0][:slash]
            is_shared = is_inside(prefix[:-1]) and all(file.name.startswith(prefix) for file in files)
            if is_shared and any(name[slash:] in tree for name in edited):
                for file in files:
                    file.strip(prefix)
                break
    return files


def edits_of(tree: Mapping[str, bytes], patch: bytes, matters: Callable[[str], bool]) -> Edits:
    """Raises `Mismatch` for a damaged patch. One file's misfit becomes that file's edit."""
    committed: Edits = {}
    pending: Edits = {}
    earlier: Mapping[str, bytes | Opaque | None] = ChainMap(committed, tree)  # type: ignore[arg-type]
    commit = total = 0
    sections, budget = read_patch(patch), Budget()
    for file in sections:
        file.name = next((name for name in file.spellings if name in tree), file.name)
    sections = _from_module(sections, tree)
    # Each section costs a pass over its file.
    for name, count in Counter(file.name for file in sections).most_common(1):
        limits.SECTIONS.check(count, name)
    for file in sections:
        for name in file.name, file.origin or file.name:
            if not is_inside(name):
                raise Mismatch(f"the name {name!r} leads out of the module")
        if file.commit != commit:
            committed.update(pending)
            commit, pending = file.commit, {}
        source = file.origin or file.name
        is_pending = source in pending and not (file.origin and earlier.get(source) is not None)
        before = pending[source] if is_pending else earlier.get(source)
        if file.renames and file.origin and (is_pending or file.origin not in pending):
            pending[file.origin] = None
        try:
            after = pending[file.name] = _patched(file, before, matters(file.name), budget)
        except Mismatch as mismatch:
            after = pending[file.name] = Opaque(str(mismatch))
        total += sum(len(data) for data in (before, after) if isinstance(data, bytes)) // 2
        limits.CHANGED_BYTES.check(total, "the patch")
    return committed | pending


def apply(tree: Mapping[str, bytes], patch: bytes) -> dict[str, bytes]:
    """Return the patched tree, without links. A patch that does not fit in full is refused."""
    try:
        edits = edits_of(tree, patch, lambda _: True)
        for name, edit in edits.items():
            if isinstance(edit, Opaque) and edit != LINK:
                raise Mismatch(f"{name}: {edit.why}")
    except Mismatch as mismatch:
        raise Refusal("patch_does_not_apply", f"the patch does not apply: {mismatch}") from mismatch
    return {name: data for name, data in {**tree, **edits}.items() if isinstance(data, bytes)}
