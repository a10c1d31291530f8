"""Split a patch into its files. It reads what `git diff`, `git format-patch` and `diff -u` write."""

import codecs
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from posixpath import basename

import msgspec

from riido.core.errors import Refusal
from riido.core.limits import TREE_DEPTH
from riido.patch import limits
from riido.patch.hunks import Hunk, Mismatch, counted_size

_QUOTED = rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7][0-7])*"'
_NUMBERS = re.compile(rb"@@ -(\d{1,18})(?:,(\d{1,18}))? \+(\d{1,18})(?:,(\d{1,18}))? ?@@")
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
_LONGEST_HEADER = 8192
_ABSENT = "/dev/null"


class FilePatch(msgspec.Struct):
    name: str
    # Counts the commits of a series. A rename or copy reads the file as the last commit left it.
    commit: int
    origin: str | None = None
    renames: bool = False
    creates: bool = False
    deletes: bool = False
    is_link: bool = False
    hunks: list[Hunk] = []
    # Empty if the patch only says that the files differ.
    binary: bytes | None = None
    # `diff -u` may compare a file with a copy of another name. The first of these that exists is meant.
    spellings: list[str] = []
    old_blob: str = ""
    had_crlf: bool = False

    def strip(self, prefix: str) -> None:
        self.name, self.origin = (
            self.name.removeprefix(prefix),
            self.origin and self.origin.removeprefix(prefix),
        )


def _unquote(name: bytes) -> str:
    if quoted := re.match(_QUOTED, name):
        return os.fsdecode(codecs.escape_decode(quoted[0][1:-1])[0])
    return os.fsdecode(re.split(rb"\t| +\d{4}-\d\d-\d\d \d\d:", name)[0].rstrip())


def _shared_name(old: str, new: str) -> str:
    """Drop the prefixes: all before the path that both names end with."""
    if _ABSENT in (old, new):
        return re.sub("^(?:[ab]|\\.)/", "", new if old == _ABSENT else old)
    pairs = zip(old.split("/")[::-1], new.split("/")[::-1], strict=False)
    shared = [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return ("/".join(shared[::-1]) or new.removeprefix("b/")).removeprefix("./")


def _spellings(old: str, new: str) -> list[str]:
    if basename(old) == basename(new):
        inside = [name.removeprefix("./") for name in (old, new) if not name.startswith(("/", "../"))]
        shared = _shared_name(old, new)
        return [*inside, shared] if len(inside) == 1 else [shared, *inside]
    # Like Git, take `f` rather than `f.new`.
    names = (old, new) if basename(new).startswith(basename(old)) else (new, old)
    plain = [re.sub("^(?:[ab]|\\.)/", "", name) for name in names]
    return [*plain, *names, *(name.partition("/")[2] for name in names)]


def _are_one_file(old: bytes, new: bytes) -> bool:
    names = _unquote(old), _unquote(new)
    shorter, longer = sorted(map(basename, names), key=len)
    return _ABSENT in names or longer.startswith(shorter)


def _header_name(names: bytes) -> str:
    """The name in `diff --git OLD NEW`, where spaces are not quoted."""
    if pair := re.fullmatch(rb"(%s) (%s)" % (_QUOTED, _QUOTED), names):
        return _shared_name(_unquote(pair[1]), _unquote(pair[2]))
    if (half := names[: len(names) // 2]) + b" " + half == names:
        return os.fsdecode(half)
    # Both names are one path behind two prefixes. If they are not, later lines say what they are.
    path = names.split(b"/", names.count(b"/") // 2 + 1)[-1]
    return os.fsdecode(path) if names.partition(b"/")[2].startswith(path + b" ") else ""


class _Reader:
    def __init__(self, patch: bytes) -> None:
        if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise Refusal("not_utf8", "the patch is UTF-16", "Save it with `git diff --output=FILE`.")
        patch = patch.removeprefix(codecs.BOM_UTF8)
        # A tool never ends a header so: the whole file was converted.
        first = re.search(rb"(?m)^(?:diff --git|\+\+\+) .*", patch)
        self._had_crlf = bool(first and first[0].endswith(b"\r"))
        if self._had_crlf:
            patch = patch.replace(b"\r\n", b"\n").removesuffix(b"\r")
        self._patch = patch if patch.endswith(b"\n") else patch + b"\n"
        # The offset and the number of the next line.
        self._at, self._line = 0, 1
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
        self._at, self._line = self._at + len(line) + 1, self._line + 1
        return line

    def _take_header(self) -> bytes:
        if len(self._peek()) > _LONGEST_HEADER:
            raise Mismatch(f"line {self._line} is too long for a header")
        return self._take()

    def _at_names(self) -> bool:
        line = self._peek()
        return line.startswith(b"--- ") and self._patch.startswith(b"+++ ", self._at + len(line) + 1)

    def _body_end(self, counts: tuple[int, int] | None) -> int:
        """Marked lines run on into the next file's names, or a mail's signature, which belong to no hunk."""
        patch, end = self._patch, self._next(_UNMARKED)
        last = max(patch.rfind(b"\n", self._at, end - 1) + 1, self._at)
        if patch[last:end] == b"-- \n" and counts:
            return last if counted_size(patch[self._at : last], *counts) == last - self._at else end
        names = patch.rfind(b"\n", 0, last - 1) + 1
        if not (patch.startswith(b"--- ", names) and patch.startswith(b"+++ ", last)):
            return end
        is_counted = counts and counted_size(patch[self._at : end], *counts) == end - self._at
        if not is_counted:
            return names if patch.startswith(b"@@", end) else end
        old, new = patch[names + 4 : last - 1], patch[last + 4 : end - 1]
        is_header = patch.startswith(b"@@", end) and end - names <= 2 * _LONGEST_HEADER
        return names if is_header and _are_one_file(old, new) else end

    def _count_hunk(self) -> None:
        self._hunks += 1
        limits.HUNKS.check(self._hunks, "the patch")

    def _hunk(self) -> Hunk:
        """The header's counts are only a hint: a hunk has all the marked lines that follow it."""
        self._count_hunk()
        line, numbers = self._line, _NUMBERS.match(self._take())
        counts = (int(numbers[2] or 1), int(numbers[4] or 1)) if numbers else None
        end = self._body_end(counts)
        body = self._patch[self._at : end]
        self._move_to(end)
        is_last = not _HUNK.match(self._patch, end)
        if numbers and counts:
            return Hunk(line, int(numbers[1]), int(numbers[3]), body, counted_size(body, *counts), is_last)
        return Hunk(line, None, 0, body, None, is_last)

    def _refuse_stray_edits(self) -> None:
        """A line that has lost its mark ends a hunk early, and the edits after it would be lost."""
        found = _STRAY_EDIT.search(self._patch, self._at - 1)
        if found and found["edit"]:
            raise Mismatch(f"line {self._line} is inside a hunk, but starts with no space, `-` or `+`")

    def _text(self, file: FilePatch) -> None:
        previous = self._patch.rfind(b"\n", 0, max(self._at - 1, 0)) + 1
        old, new = self._take_header()[4:], self._take_header()[4:]
        is_git = bool(file.name) or self._patch.startswith(b"index ", previous)
        sides = _unquote(old), _unquote(new)
        if not file.name or not (file.origin or _ABSENT in sides or sides[0][2:] == sides[1][2:]):
            file.name = _shared_name(*sides)
            if is_git and (sides[0][:2], sides[1][:2]) == ("a/", "b/"):
                self.roots |= {side[2:].removesuffix(file.name) for side in sides}
            if not is_git and _ABSENT not in sides:
                file.spellings = _spellings(*sides)
                file.name = file.spellings[0]
        file.had_crlf = self._had_crlf
        file.creates |= _unquote(old) == _ABSENT
        file.deletes |= _unquote(new) == _ABSENT
        while _HUNK.match(self._patch, self._at):
            numbers = _NUMBERS.match(self._patch, self._at)
            file.hunks.append(self._hunk())
            # `diff -N` dates a missing file at the epoch.
            if numbers and numbers[4] == b"0" and re.search(rb"\t(1970-01-01|1969-12-31) ", new):
                file.deletes = True
        if not any(hunk.body for hunk in file.hunks):
            raise Mismatch(f"no hunk follows line {self._line - 1}")
        if not self._patch.startswith(b"-- \n", self._at):
            self._refuse_stray_edits()

    def _git(self, commit: int) -> FilePatch:
        file = FilePatch(_header_name(self._take_header().removeprefix(b"diff --git ").rstrip()), commit)
        place = self._line - 1
        while field := _GIT_FIELD.match(self._peek()):
            kind, value = field[1], self._take_header()[field.end() :]
            file.creates |= kind == b"new file mode"
            file.deletes |= kind == b"deleted file mode"
            file.renames |= kind == b"rename from"
            if kind == b"index":
                file.old_blob = value.partition(b"..")[0].decode(errors="replace")
            if kind.endswith(b" from"):
                file.origin = _unquote(value)
            elif kind.endswith(b" to"):
                file.name = _unquote(value)
            elif kind != b"old mode":
                file.is_link |= value.split(b" ")[-1] in (b"120000", b"160000")
        if self._at_names():
            self._text(file)
        elif self._peek().startswith((b"Binary files ", b"GIT binary patch")):
            end = self._next(_BLANK) if self._take().startswith(b"GIT") else self._at
            file.binary = self._patch[self._at : end]
            self._move_to(end)
        if not file.name:
            raise Mismatch(f"line {place} names no file")
        return file

    def files(self) -> Iterator[FilePatch]:
        commit, is_in_diff = 0, False
        while self._at < len(self._patch):
            line = self._peek()
            if line.startswith(b"diff --git "):
                is_in_diff = True
                yield self._git(commit)
            elif self._at_names():
                is_in_diff = True
                self._text(file := FilePatch("", commit))
                yield file
            elif (is_in_diff and line.startswith(b"@@")) or (not commit and _NUMBERS.match(line)):
                raise Mismatch(f"the hunk at line {self._line} belongs to no file")
            elif line.startswith(b"Only in ") and line.endswith(b".go") and not line.endswith(b"_test.go"):
                raise Mismatch(f"line {self._line} names a file without its text: use `diff -ruN`")
            else:
                if re.match(_COMMIT, self._take()):
                    commit, is_in_diff = commit + 1, False
                    limits.COMMITS.check(commit, "the patch")
                elif line.startswith(b"@@"):
                    self._count_hunk()
                self._move_to(self._next(_LANDMARK))


def read_patch(patch: bytes) -> list[FilePatch]:
    limits.PATCH.check(len(patch), "the patch")
    limits.PATCH_LINES.check(patch.count(b"\n"), "the patch")
    reader, found, folders = _Reader(patch), [], 0
    for file in reader.files():
        found.append(file)
        limits.PATCH_FILES.check(len(found), "the patch")
        for name in file.name, file.origin or "":
            TREE_DEPTH.check(name.count("/"), "a name in the patch")
            folders += name.count("/")
        limits.NAMED_FOLDERS.check(folders, "the patch")
    if not found and patch.removeprefix(codecs.BOM_UTF8).strip():
        if b"\x1b[" in patch:
            raise Mismatch("it holds no unified diff, only one in colour")
        raise Mismatch("it holds no unified diff")
    for root in reader.roots - {""} if len(reader.roots) == 2 else ():
        for file in (file for file in found if file.creates or file.deletes or file.origin):
            file.strip(
                root if file.name.startswith(root) or (file.origin or "").startswith(root) else f"/{root}"
            )
    return found
