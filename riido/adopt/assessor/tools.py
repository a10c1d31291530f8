"""The assessor's tools. They list, search and read one commit, and remember what they showed."""

import posixpath
from collections import defaultdict
from itertools import islice
from typing import Annotated

from pydantic import Field

from riido.adopt import limits
from riido.adopt.snapshot import LineMatch, Snapshot, clip_line, split_lines
from riido.models.arguments import Arguments
from riido.models.roles import Environment, Tool

_MOST_NAMES = 100
_MOST_MATCHES = 40
_MOST_MATCHES_A_FILE = 5
_MOST_LINES = 200

# What was shown of each line, by path and number. A long line can be shown in several pieces.
ShownLines = dict[tuple[str, int], list[str]]


class Listing(Arguments):
    path: str = ""
    skip: Annotated[int, Field(ge=0)] = 0


class Search(Arguments):
    text: Annotated[str, Field(min_length=1, max_length=200)]
    path: str = ""
    ignore_case: bool = False


class Read(Arguments):
    path: str
    start_line: int = 1
    end_line: int | None = None


def name_in_commit(path: str) -> str:
    """A name to look up among the commit's files, or "" for the root. It never reaches the file system."""
    name = posixpath.normpath(path)
    return "" if name in (".", "/") else name


def _fitting(rows: list[str]) -> list[str]:
    """The first rows, as many as one reply holds."""
    size = 0
    for count, row in enumerate(rows):
        size += len(row) + 1
        if size > limits.REPLY.most:
            return rows[:count]
    return rows


class CommitTools:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        # The texts load now, so that a commit past their limit is refused before any call is paid for.
        self._texts = snapshot.texts
        self.shown: ShownLines = defaultdict(list)

    @property
    def environment(self) -> Environment:
        search = "Find lines that hold a literal text (no regular expressions), optionally below a path."
        return {
            "list_files": Tool("List a folder; the root by default.", Listing, self.list_files),
            "search": Tool(search, Search, self.search),
            "read_file": Tool("Read numbered lines of a file.", Read, self.read_file),
        }

    def _remember(self, lines: list[LineMatch]) -> None:
        for line in lines:
            self.shown[line.path, line.line].append(line.text)

    def _names_in(self, folder: str) -> list[str]:
        """A folder's name ends in a slash."""
        prefix = f"{folder}/" if folder else ""
        names = []
        for path in self.snapshot.files:
            if path.startswith(prefix):
                name, slash, _ = path.removeprefix(prefix).partition("/")
                names.append(name + slash)
        return list(dict.fromkeys(names))

    def list_files(self, request: Listing) -> str:
        names = self._names_in(name_in_commit(request.path))
        if not names:
            return "error: the commit has no such folder"
        rows = _fitting(names[request.skip : request.skip + _MOST_NAMES])
        listed = request.skip + len(rows)
        if listed < len(names):
            rows.append(f"[{len(names) - listed} more: pass skip={listed}]")
        return "\n".join(rows)

    def search(self, request: Search) -> str:
        if "\n" in request.text:
            return "error: search for text on one line"
        path = name_in_commit(request.path)
        most_a_file = _MOST_MATCHES if path in self.snapshot.files else _MOST_MATCHES_A_FILE
        matches: list[LineMatch] = []
        a_file_has_more = False
        for in_file in self.snapshot.search(request.text, path, ignore_case=request.ignore_case):
            matches += islice(in_file, most_a_file)
            if next(in_file, None) is not None:
                a_file_has_more = True
            if len(matches) > _MOST_MATCHES:
                break
        if not matches:
            return "[no line holds that text]"
        rows = _fitting([f"{match.path}:{match.line}: {match.text}" for match in matches[:_MOST_MATCHES]])
        self._remember(matches[: len(rows)])
        if a_file_has_more or len(rows) < len(matches):
            rows.append("[there are more: narrow the text or the path]")
        return "\n".join(rows)

    def read_file(self, request: Read) -> str:
        path = name_in_commit(request.path)
        if path not in self.snapshot.files:
            return "error: the commit has no such regular file"
        if path not in self._texts:
            return f"error: that file is binary, or larger than {limits.TEXT_FILE.shown}"
        lines = split_lines(self._texts[path])
        first = max(request.start_line, 1)
        last = max(request.end_line or len(lines), first)
        wanted = lines[first - 1 : last][:_MOST_LINES]
        numbered = [LineMatch(path, number, clip_line(text)) for number, text in enumerate(wanted, first)]
        rows = _fitting([f"{line.line}: {line.text}" for line in numbered])
        self._remember(numbered[: len(rows)])
        return "\n".join([*rows, f"[the file has {len(lines)} lines]"])
