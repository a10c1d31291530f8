"""The assessor's environment. It can list, search and read one commit, and it remembers what it showed."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from pydantic import Field

from riido.adopt import limits
from riido.adopt.snapshot import Match, Snapshot, around, split_lines
from riido.models.arguments import Arguments
from riido.models.roles import Environment, Tool

_MATCHES_A_FILE, _MATCHES, _LINES_A_READ, _NAMES = 5, 40, 200, 100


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


def normal(path: str) -> str:
    """A name to look up among the commit's files. It never reaches the file system."""
    return "" if (name := posixpath.normpath(path)) in (".", "/") else name


def _fitting(rows: Iterable[str], most: int) -> list[str]:
    kept, size = [], 0
    for row in islice(rows, most):
        if (size := size + len(row) + 1) > limits.REPLY.most:
            break
        kept.append(row)
    return kept


class Reader:
    def __init__(self, snapshot: Snapshot) -> None:
        # The texts load now, so that a commit past their limit is refused before any call is paid for.
        self._snapshot, self._texts = snapshot, snapshot.texts
        # By path and line. A long line can be shown in several pieces.
        self.shown: dict[tuple[str, int], list[str]] = defaultdict(list)

    @property
    def environment(self) -> Environment:
        search = "Find lines that hold a literal text (no regular expressions), optionally below a path."
        return {
            "list_files": Tool("List a folder; the root by default.", Listing, self.list_files),
            "search": Tool(search, Search, self.search),
            "read_file": Tool("Read numbered lines of a file.", Read, self.read_file),
        }

    def _show(self, matches: list[Match], rows: Iterable[str], most: int) -> list[str]:
        kept = _fitting(rows, most)
        for match in matches[: len(kept)]:
            self.shown[match.path, match.line].append(match.text)
        return kept

    def list_files(self, request: Listing) -> str:
        prefix = f"{normal(request.path)}/" if normal(request.path) else ""
        below = (name[len(prefix) :] for name in self._snapshot.files if name.startswith(prefix))
        names = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in below))
        if not names:
            return "error: the commit has no such folder"
        rows = _fitting(names[request.skip :], _NAMES)
        listed = request.skip + len(rows)
        return "\n".join(rows + [f"[{len(names) - listed} more: pass skip={listed}]"] * (listed < len(names)))

    def search(self, request: Search) -> str:
        if "\n" in request.text:
            return "error: search for text on one line"
        matches: list[Match] = []
        cut = False
        for found in self._snapshot.search(
            request.text, normal(request.path), ignore_case=request.ignore_case
        ):
            most = _MATCHES + 1 if normal(request.path) in self._snapshot.files else _MATCHES_A_FILE
            matches += islice(found, most)
            cut = cut or next(found, None) is not None
            if len(matches) > _MATCHES:
                break
        rows = self._show(matches, (f"{m.path}:{m.line}: {m.text}" for m in matches), _MATCHES)
        more = ["[there are more: narrow the text or the path]"] * (cut or len(rows) < len(matches))
        return "\n".join(rows + more) or "[no line holds that text]"

    def read_file(self, request: Read) -> str:
        path = normal(request.path)
        if path not in self._snapshot.files:
            return "error: the commit has no such regular file"
        if path not in self._texts:
            return f"error: that file is binary, or larger than {limits.TEXT_FILE.shown}"
        lines, first = split_lines(self._texts[path]), max(request.start_line, 1)
        wanted = lines[first - 1 : max(request.end_line or len(lines), first)][:_LINES_A_READ]
        matches = [Match(path, number, around(line)) for number, line in enumerate(wanted, first)]
        rows = self._show(matches, (f"{match.line}: {match.text}" for match in matches), _LINES_A_READ)
        return "\n".join([*rows, f"[the file has {len(lines)} lines]"])
