"""Split a patch into its files. It reads what `git diff`, `git format-patch` and `diff -u` write."""

import codecs
import os
import re
from collections.abc import Iterator
from itertools import takewhile

import msgspec

from riido.core.errors import Refusal
from riido.tasks import limits
from riido.tasks.hunks import Hunk, Mismatch

_QUOTED = rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7][0-7])*"'
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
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
    binary: list[bytes] | None = None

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
        if re.search(rb"(?m)^(?:diff --git|\+\+\+) .{0,%d}\r\n" % _LONGEST_HEADER, patch):
            patch = patch.replace(b"\r\n", b"\n").removesuffix(b"\r")
        self._lines = patch.removesuffix(b"\n").split(b"\n")
        self._at = self._hunks = 0
        # The two folders that `git diff --no-index` compared.
        self.roots: set[str] = set()

    def _peek(self, ahead: int = 0) -> bytes:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else b""

    def _take(self) -> bytes:
        self._at += 1
        return self._peek(-1)

    def _take_header(self) -> bytes:
        if len(self._peek()) > _LONGEST_HEADER:
            raise Mismatch(f"line {self._at + 1} is too long for a header")
        return self._take()

    def _at_names(self) -> bool:
        return self._peek().startswith(b"--- ") and self._peek(1).startswith(b"+++ ")

    def _hunk(self, header: re.Match[bytes]) -> Hunk:
        self._hunks += 1
        limits.HUNKS.check(self._hunks, "the patch")
        place, old, new = self._at, int(header[2] or 1), int(header[3] or 1)
        lines: list[bytes] = []
        while self._at < len(self._lines) and (old or new or self._peek().startswith(b"\\")):
            # Editors strip the space from a blank line of context.
            line = self._take()
            mark = line[:1] if line.strip(b"\r") else b" "
            if mark == b"\\" and lines:
                lines[-1] = lines[-1].removesuffix(b"\n")
                continue
            old, new = old - (mark != b"+"), new - (mark != b"-")
            if mark not in b" -+" or old < 0 or new < 0:
                raise Mismatch(f"the hunk at line {place} does not have the length that it states")
            lines.append(mark + line[1:] + b"\n")
        overruns = re.match(rb"\+|-(?!- ?$|--)", self._peek()) and not self._at_names()
        # Stripping the end of a patch drops blank lines of context, and nothing else.
        if old != new or old > 3 or overruns:
            raise Mismatch(f"the hunk at line {place} does not have the length that it states")
        return Hunk(int(header[1]), lines)

    def _text(self, file: FilePatch) -> None:
        old, new = self._take_header()[4:], self._take_header()[4:]
        is_git = bool(file.name) or self._peek(-3).startswith(b"index ")
        sides = _unquote(old), _unquote(new)
        if not file.name or not (file.origin or _ABSENT in sides or sides[0][2:] == sides[1][2:]):
            file.name = _shared_name(*sides)
            if is_git and (sides[0][:2], sides[1][:2]) == ("a/", "b/"):
                self.roots |= {side[2:].removesuffix(file.name) for side in sides}
        file.creates |= _unquote(old) == _ABSENT
        file.deletes |= _unquote(new) == _ABSENT
        while header := _HUNK.match(self._peek()):
            self._take()
            file.hunks.append(self._hunk(header))
            # `diff -N` dates a missing file at the epoch.
            file.deletes |= header[3] == b"0" and bool(re.search(rb"\t(1970-01-01|1969-12-31) ", new))
            while not self._peek() and self._at < len(self._lines):
                self._take()
        if not file.hunks:
            raise Mismatch(f"no hunk follows line {self._at}")

    def _git(self, commit: int) -> FilePatch:
        file = FilePatch(_header_name(self._take_header().removeprefix(b"diff --git ").rstrip()), commit)
        place = self._at
        while field := _GIT_FIELD.match(self._peek()):
            kind, value = field[1], self._take_header()[field.end() :]
            file.creates |= kind == b"new file mode"
            file.deletes |= kind == b"deleted file mode"
            file.renames |= kind == b"rename from"
            if kind.endswith(b" from"):
                file.origin = _unquote(value)
            elif kind.endswith(b" to"):
                file.name = _unquote(value)
            elif kind != b"old mode":
                file.is_link |= value.split(b" ")[-1] in (b"120000", b"160000")
        if self._at_names():
            self._text(file)
        elif self._peek().startswith((b"Binary files ", b"GIT binary patch")):
            file.binary, has_data = [], self._take().startswith(b"GIT")
            while has_data and self._peek():
                file.binary.append(self._take())
        if not file.name:
            raise Mismatch(f"line {place} names no file")
        return file

    def files(self) -> Iterator[FilePatch]:
        commit, is_in_diff = 0, False
        while self._at < len(self._lines):
            line = self._peek()
            if line.startswith(b"diff --git "):
                is_in_diff = True
                yield self._git(commit)
            elif self._at_names():
                is_in_diff = True
                self._text(file := FilePatch("", commit))
                yield file
            elif is_in_diff and _HUNK.match(line):
                raise Mismatch(f"the hunk at line {self._at + 1} belongs to no file")
            elif line.startswith(b"Only in ") and line.endswith(b".go") and not line.endswith(b"_test.go"):
                raise Mismatch(f"line {self._at + 1} names a file without its text: use `diff -ruN`")
            elif re.match(rb"(?:From|commit) [0-9a-f]{40}", self._take()):
                commit, is_in_diff = commit + 1, False


def read_patch(patch: bytes) -> list[FilePatch]:
    limits.PATCH.check(len(patch), "the patch")
    reader = _Reader(patch)
    found = list(reader.files())
    if not found and patch.removeprefix(codecs.BOM_UTF8).strip():
        raise Mismatch("it holds no unified diff" + ", only one in colour" * (b"\x1b[" in patch))
    for root in reader.roots - {""} if len(reader.roots) == 2 else ():
        for file in (file for file in found if file.creates or file.deletes or file.origin):
            file.strip(
                root if file.name.startswith(root) or (file.origin or "").startswith(root) else f"/{root}"
            )
    return found
