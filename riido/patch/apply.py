"""Apply a patch to files in memory. No path in it ever reaches a file system."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from riido.core.errors import Refusal
from riido.core.files import is_inside
from riido.patch import limits
from riido.patch.binary import apply_binary
from riido.patch.hunks import PatchMismatch, SearchBudget
from riido.patch.placing import apply_text
from riido.patch.reader import FilePatch, read_patch


class Opaque(NamedTuple):
    """A change that gives no regular file's bytes. It matters only where the file does."""

    why: str


LINK = Opaque("it is a link or a special file")
UNREAD = Opaque("the patch leaves out its binary content")
# None stands for no file.
Content = bytes | Opaque | None
# What each changed name now holds.
Edits = dict[str, Content]


def _with_hunks(file: FilePatch, before: bytes, budget: SearchBudget) -> bytes:
    return apply_text(before, file.hunks, budget, old_blob=file.old_blob, had_crlf=file.had_crlf)


def _only_adds(file: FilePatch) -> bool:
    """`diff -N` shows a new file only so."""
    if len(file.hunks) != 1:
        return False
    hunk = file.hunks[0]
    return hunk.body.startswith(b"+") and not hunk.old_start


def _patched(file: FilePatch, before: Content, matters: bool, budget: SearchBudget) -> Content:
    if file.deletes:
        if isinstance(before, bytes) and file.hunks and _with_hunks(file, before, budget) != b"":
            raise PatchMismatch("the file holds more than the patch deletes")
        if before is None and not file.is_link:
            raise PatchMismatch("there is no such file")
        return None
    if file.is_link:
        return LINK
    if file.creates and before is not None:
        raise PatchMismatch("the file already exists")
    if isinstance(before, Opaque):
        return before
    if before is None:
        if not (file.creates or _only_adds(file)):
            raise PatchMismatch("there is no such file")
        before = b""
    if file.binary is not None:
        return apply_binary(before, file.binary) if file.binary and matters else UNREAD
    return _with_hunks(file, before, budget) if file.hunks else before


def _folder_of_module(sections: list[FilePatch], tree: Mapping[str, bytes]) -> str:
    """A patch made above the module has a folder before every name, and edits no file that exists.

    Return that folder with its final slash, or nothing.
    """
    edited = [file.source for file in sections if not file.creates]
    if not edited or any(name in tree for name in edited):
        return ""
    prefix = ""
    for part in edited[0].split("/")[:-1]:
        prefix += f"{part}/"
        is_shared = is_inside(prefix[:-1]) and all(file.name.startswith(prefix) for file in sections)
        if is_shared and any(name[len(prefix) :] in tree for name in edited):
            return prefix
    return ""


def sections_of(tree: Mapping[str, bytes], patch: bytes) -> list[FilePatch]:
    """The patch's sections, each under the name that its file has in the tree."""
    sections = read_patch(patch)
    for file in sections:
        for name in file.spellings:
            if name in tree:
                file.name = name
                break
    if folder := _folder_of_module(sections, tree):
        for file in sections:
            file.strip(folder)
    # Each section costs a pass over its file.
    for name, count in Counter(file.name for file in sections).most_common(1):
        limits.SECTIONS.check(count, name)
    return sections


class _Series:
    """The edits of a series of commits, as its sections are applied in turn."""

    def __init__(self, tree: Mapping[str, bytes]) -> None:
        self._tree = tree
        self._commit = 0
        self._committed: Edits = {}
        self._pending: Edits = {}

    def _as_committed(self, name: str) -> Content:
        if name in self._committed:
            return self._committed[name]
        return self._tree.get(name)

    def take_source(self, file: FilePatch) -> Content:
        """What a section starts from. A rename also removes it."""
        if file.commit != self._commit:
            self._committed.update(self._pending)
            self._pending = {}
            self._commit = file.commit
        source = file.source
        content = self._as_committed(source)
        if source in self._pending:
            if file.origin and content is not None:
                # A rename or copy reads the last commit's file. What this commit put in its place stays.
                return content
            content = self._pending[source]
        if file.renames and file.origin:
            self._pending[source] = None
        return content

    def put(self, name: str, content: Content) -> None:
        self._pending[name] = content

    def edits(self) -> Edits:
        return self._committed | self._pending


def _size(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else 0


def edits_of(tree: Mapping[str, bytes], patch: bytes, matters: Callable[[str], bool]) -> Edits:
    """Raises `PatchMismatch` for a damaged patch. One file's misfit becomes that file's edit."""
    series = _Series(tree)
    budget = SearchBudget()
    changed_bytes = 0
    for file in sections_of(tree, patch):
        for name in file.name, file.source:
            if not is_inside(name):
                raise PatchMismatch(f"the name {name!r} leads out of the module")
        before = series.take_source(file)
        try:
            after = _patched(file, before, matters(file.name), budget)
        except PatchMismatch as mismatch:
            after = Opaque(str(mismatch))
        series.put(file.name, after)
        changed_bytes += (_size(before) + _size(after)) // 2
        limits.CHANGED_BYTES.check(changed_bytes, "the patch")
    return series.edits()


def apply(tree: Mapping[str, bytes], patch: bytes) -> dict[str, bytes]:
    """Return the patched tree, without links. A patch that does not fit in full is refused."""
    try:
        edits = edits_of(tree, patch, lambda _: True)
        for name, edit in edits.items():
            if isinstance(edit, Opaque) and edit != LINK:
                raise PatchMismatch(f"{name}: {edit.why}")
    except PatchMismatch as mismatch:
        raise Refusal("patch_does_not_apply", f"the patch does not apply: {mismatch}") from mismatch
    return {name: data for name, data in {**tree, **edits}.items() if isinstance(data, bytes)}
