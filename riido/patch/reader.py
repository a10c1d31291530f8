"""Split a patch into its files. It reads what `git diff`, `git format-patch` and `diff -u` write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from riido.core.errors import Refusal
from riido.core.limits import TREE_DEPTH
from riido.core.text import is_utf16, with_lf, without_bom
from riido.patch import limits
from riido.patch.hunks import Hunk, PatchMismatch, counted_size
from riido.patch.names import ABSENT, are_one_file, header_name, shared_name, spellings, unquote

_NUMBERS = re.compile(
    rb"@@ -(?P<old_start>\d{1,18})(?:,(?P<old_count>\d{1,18}))?"
    rb" \+(?P<new_start>\d{1,18})(?:,(?P<new_count>\d{1,18}))? ?@@"
)
# Not `@@@`, which starts a hunk of a merge's combined diff.
_HUNK = re.compile(rb"@@(?:@@|(?!@))")
_COMMIT = rb"(?:From|commit) [0-9a-f]{40}"
_FILE = rb"diff --git |--- .*\n\+\+\+ "
# Each of these finds the line end before a line.
_LANDMARK = re.compile(rb"\n(?:%s|%s|@@|Only in .*(?<!_test)\.go\n)" % (_FILE, _COMMIT))
_UNMARKED = re.compile(rb"\n(?![-+ \\\n]|\r\n)")
_BLANK = re.compile(rb"\n\n")
_STRAY_EDIT = re.compile(rb"\n(?:%s|%s|@@|```|~~~|(?P<edit>[-+](?! \S|[-+>\d]| ?\n)))" % (_FILE, _COMMIT))
_GIT_FIELD = re.compile(
    rb"((?:old|new|deleted file|new file) mode|(?:copy|rename) (?:from|to)|(?:dis)?similarity|index) "
)
# `diff -N` dates a missing file at the epoch.
_EPOCH = re.compile(rb"\t(1970-01-01|1969-12-31) ")
# A symbolic link's, and a submodule's.
_LINK_MODES = (b"120000", b"160000")
_SIGNATURE = b"-- \n"
_LONGEST_HEADER = 8192


@dataclass(slots=True)
class FilePatch:
    """One section of a patch."""

    name: str
    # Counts the commits of a series. A rename or copy reads the file as the last commit left it.
    commit: int
    # The name that it is renamed or copied from.
    origin: str | None = None
    renames: bool = False
    creates: bool = False
    deletes: bool = False
    is_link: bool = False
    # Empty unless the section makes the file or changes its mode.
    new_mode: bytes = b""
    hunks: list[Hunk] = field(default_factory=list)
    # Empty if the patch only says that the files differ.
    binary: bytes | None = None
    # `diff -u` may compare a file with a copy of another name. The first of these that exists is meant.
    spellings: list[str] = field(default_factory=list)
    old_blob: str = ""
    had_crlf: bool = False

    @property
    def source(self) -> str:
        """The name of the file that it starts from."""
        return self.origin or self.name

    def strip(self, prefix: str) -> None:
        self.name = self.name.removeprefix(prefix)
        if self.origin:
            self.origin = self.origin.removeprefix(prefix)


def _note_git_field(file: FilePatch, kind: bytes, value: bytes) -> None:
    """Take in one of the lines that follow `diff --git`."""
    if kind == b"new file mode":
        file.creates = True
    elif kind == b"deleted file mode":
        file.deletes = True
    elif kind == b"rename from":
        file.renames = True
    elif kind == b"index":
        file.old_blob = value.partition(b"..")[0].decode(errors="replace")
    if kind in (b"new mode", b"new file mode"):
        file.new_mode = value
    if kind.endswith(b" from"):
        file.origin = unquote(value)
    elif kind.endswith(b" to"):
        file.name = unquote(value)
    elif kind != b"old mode" and value.split(b" ")[-1] in _LINK_MODES:
        file.is_link = True


class _Reader:
    def __init__(self, patch: bytes) -> None:
        if is_utf16(patch):
            raise Refusal("not_utf8", "the patch is UTF-16", "Save it with `git diff --output=FILE`.")
        patch = without_bom(patch)
        # A tool never ends a header so: the whole file was converted.
        first = re.search(rb"(?m)^(?:diff --git|\+\+\+) .*", patch)
        self._had_crlf = bool(first and first[0].endswith(b"\r"))
        if self._had_crlf:
            patch = with_lf(patch).removesuffix(b"\r")
        self._patch = patch if patch.endswith(b"\n") else patch + b"\n"
        # The offset and the number of the next line.
        self._at = 0
        self._line = 1
        self._hunks = 0
        # The two folders that `git diff --no-index` compared.
        self.roots: set[str] = set()

    def _move_to(self, offset: int) -> None:
        self._line += self._patch.count(b"\n", self._at, offset)
        self._at = offset

    def _next(self, pattern: re.Pattern[bytes]) -> int:
        """The offset of the first line from here on that the pattern finds."""
        found = pattern.search(self._patch, self._at - 1)
        return found.start() + 1 if found else len(self._patch)

    def _peek(self) -> bytes:
        return self._patch[self._at : self._patch.find(b"\n", self._at)]

    def _take(self) -> bytes:
        line = self._peek()
        self._at += len(line) + 1
        self._line += 1
        return line

    def _take_header(self) -> bytes:
        if len(self._peek()) > _LONGEST_HEADER:
            raise PatchMismatch(f"line {self._line} is too long for a header")
        return self._take()

    def _at_names(self) -> bool:
        line = self._peek()
        return line.startswith(b"--- ") and self._patch.startswith(b"+++ ", self._at + len(line) + 1)

    def _line_before(self, offset: int) -> int:
        """Where the line starts that ends at this offset."""
        return self._patch.rfind(b"\n", 0, max(offset - 1, 0)) + 1

    def _counts_reach(self, end: int, counts: tuple[int, int] | None) -> bool:
        """Whether a header's counts describe exactly the lines from here to `end`."""
        return counts is not None and counted_size(self._patch[self._at : end], *counts) == end - self._at

    def _body_end(self, counts: tuple[int, int] | None) -> int:
        """Marked lines run on into the next file's names, or a mail's signature, which belong to no hunk."""
        patch = self._patch
        end = self._next(_UNMARKED)
        last = max(self._line_before(end), self._at)
        if patch[last:end] == _SIGNATURE:
            return last if self._counts_reach(last, counts) else end
        names = self._line_before(last)
        ends_in_names = patch.startswith(b"--- ", names) and patch.startswith(b"+++ ", last)
        if not (ends_in_names and patch.startswith(b"@@", end)):
            return end
        if not self._counts_reach(end, counts):
            return names
        # The counts take the two lines for edits. They are a header only if they read as one.
        if end - names > 2 * _LONGEST_HEADER:
            return end
        old = unquote(patch[names + len(b"--- ") : last - 1])
        new = unquote(patch[last + len(b"+++ ") : end - 1])
        return names if are_one_file(old, new) else end

    def _count_hunk(self) -> None:
        self._hunks += 1
        limits.HUNKS.check(self._hunks, "the patch")

    def _hunk(self) -> Hunk:
        """The header's counts are only a hint: a hunk has all the marked lines that follow it."""
        self._count_hunk()
        line = self._line
        numbers = _NUMBERS.match(self._take())
        counts = None
        if numbers:
            counts = int(numbers["old_count"] or 1), int(numbers["new_count"] or 1)
        end = self._body_end(counts)
        body = self._patch[self._at : end]
        self._move_to(end)
        is_last = not _HUNK.match(self._patch, end)
        if numbers is None or counts is None:
            return Hunk(line, old_start=None, new_start=0, body=body, counted=None, is_last=is_last)
        old_start, new_start = int(numbers["old_start"]), int(numbers["new_start"])
        return Hunk(line, old_start, new_start, body, counted_size(body, *counts), is_last)

    def _refuse_stray_edits(self) -> None:
        """A line that has lost its mark ends a hunk early, and the edits after it would be lost."""
        found = _STRAY_EDIT.search(self._patch, self._at - 1)
        if found and found["edit"]:
            raise PatchMismatch(f"line {self._line} is inside a hunk, but starts with no space, `-` or `+`")

    def _name(self, file: FilePatch, old: str, new: str, *, is_git: bool) -> None:
        """Name a file by its `---` and `+++` lines, unless its `diff --git` line can be trusted."""
        is_one_sided = ABSENT in (old, new)
        differ_only_in_prefix = old[2:] == new[2:]
        if file.name and (file.origin or is_one_sided or differ_only_in_prefix):
            return
        file.name = shared_name(old, new)
        if is_git and old.startswith("a/") and new.startswith("b/"):
            self.roots.add(old[2:].removesuffix(file.name))
            self.roots.add(new[2:].removesuffix(file.name))
        if not is_git and not is_one_sided:
            file.spellings = spellings(old, new)
            file.name = file.spellings[0]

    def _text(self, file: FilePatch) -> None:
        """Read the two names, and the hunks that follow them."""
        is_git = bool(file.name) or self._patch.startswith(b"index ", self._line_before(self._at))
        old_header = self._take_header().removeprefix(b"--- ")
        new_header = self._take_header().removeprefix(b"+++ ")
        old, new = unquote(old_header), unquote(new_header)
        self._name(file, old, new, is_git=is_git)
        file.had_crlf = self._had_crlf
        if old == ABSENT:
            file.creates = True
        if new == ABSENT:
            file.deletes = True
        while _HUNK.match(self._patch, self._at):
            numbers = _NUMBERS.match(self._patch, self._at)
            if numbers and numbers["new_count"] == b"0" and _EPOCH.search(new_header):
                file.deletes = True
            file.hunks.append(self._hunk())
        if not any(hunk.body for hunk in file.hunks):
            raise PatchMismatch(f"no hunk follows line {self._line - 1}")
        if not self._patch.startswith(_SIGNATURE, self._at):
            self._refuse_stray_edits()

    def _git(self, commit: int) -> FilePatch:
        """Read a section that starts with `diff --git`."""
        first_line = self._line
        names = self._take_header().removeprefix(b"diff --git ")
        file = FilePatch(header_name(names), commit)
        while found := _GIT_FIELD.match(self._peek()):
            value = self._take_header()[found.end() :]
            _note_git_field(file, found[1], value)
        if self._at_names():
            self._text(file)
        elif self._patch.startswith(b"Binary files ", self._at):
            self._take()
            file.binary = b""
        elif self._patch.startswith(b"GIT binary patch", self._at):
            self._take()
            end = self._next(_BLANK)
            file.binary = self._patch[self._at : end]
            self._move_to(end)
        if not file.name:
            raise PatchMismatch(f"line {first_line} names no file")
        return file

    def files(self) -> Iterator[FilePatch]:
        commit = 0
        # Whether this commit's message, which may hold anything, is over.
        is_in_diff = False
        while self._at < len(self._patch):
            line = self._peek()
            if line.startswith(b"diff --git "):
                is_in_diff = True
                yield self._git(commit)
            elif self._at_names():
                is_in_diff = True
                file = FilePatch("", commit)
                self._text(file)
                yield file
            elif (is_in_diff and line.startswith(b"@@")) or (commit == 0 and _NUMBERS.match(line)):
                raise PatchMismatch(f"the hunk at line {self._line} belongs to no file")
            elif line.startswith(b"Only in ") and line.endswith(b".go") and not line.endswith(b"_test.go"):
                raise PatchMismatch(f"line {self._line} names a file without its text: use `diff -ruN`")
            else:
                self._take()
                if re.match(_COMMIT, line):
                    commit += 1
                    is_in_diff = False
                    limits.COMMITS.check(commit, "the patch")
                elif line.startswith(b"@@"):
                    self._count_hunk()
                self._move_to(self._next(_LANDMARK))


def _strip_root(files: list[FilePatch], root: str) -> None:
    """A file that is in only one of two compared folders still has that folder before its name."""
    for file in files:
        if not (file.creates or file.deletes or file.origin):
            continue
        if file.name.startswith(root) or file.source.startswith(root):
            file.strip(root)
        else:
            # Of an absolute path, Git keeps the first slash only where it names a rename or a copy.
            file.strip(f"/{root}")


def read_patch(patch: bytes) -> list[FilePatch]:
    limits.PATCH.check(len(patch), "the patch")
    limits.PATCH_LINES.check(patch.count(b"\n"), "the patch")
    reader = _Reader(patch)
    found = []
    folders = 0
    for file in reader.files():
        found.append(file)
        limits.PATCH_FILES.check(len(found), "the patch")
        for name in file.name, file.origin or "":
            depth = name.count("/")
            TREE_DEPTH.check(depth, "a name in the patch")
            folders += depth
        limits.NAMED_FOLDERS.check(folders, "the patch")
    if not found and without_bom(patch).strip():
        if b"\x1b[" in patch:
            raise PatchMismatch("it holds no unified diff, only one in colour")
        raise PatchMismatch("it holds no unified diff")
    if len(reader.roots) == 2:
        # One may lie inside the other, so the longer goes first.
        for root in sorted(reader.roots - {""}, reverse=True):
            _strip_root(found, root)
    return found
