"""The tracked files of one commit, read from Git's objects and never from the working tree."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from riido.adopt import limits
from riido.core import git
from riido.core.limits import MIB
from riido.core.text import printable

_BYTES_A_BATCH = 16 * MIB
# Git's own test for a binary file: a zero byte this early.
_BINARY_PROBE = 8000


class LineMatch(NamedTuple):
    path: str
    line: int
    text: str


def split_lines(data: bytes) -> list[str]:
    """Lines as Git numbers them."""
    lines = data.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    return [line.removesuffix("\r") for line in lines]


def clip_line(line: str, position: int = 0) -> str:
    """As much of a long line as is shown. `position` lies a third of the way in, where it can."""
    width = limits.LINE.most
    latest_start = len(line) - width
    start = max(0, min(position - width // 3, latest_start))
    return line[start : start + width]


def matches_in(path: str, data: bytes, needle: bytes, searched: bytes) -> Iterator[LineMatch]:
    """Each line of `data` on which `searched`, which is `data` or its lower case, has the needle."""
    number, counted_to = 1, 0
    at = searched.find(needle)
    while at >= 0:
        start = data.rfind(b"\n", 0, at) + 1
        end = data.find(b"\n", at)
        if end < 0:
            end = len(data)
        number += data.count(b"\n", counted_to, start)
        counted_to = start
        column = len(data[start:at].decode(errors="replace"))
        line = split_lines(data[start:end])[0]
        yield LineMatch(path, number, clip_line(line, column))
        at = searched.find(needle, end + 1)


class Snapshot:
    def __init__(self, repository: Path, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        # Links and submodules are left out, so no name leads anywhere else.
        entries = git.list_tree(repository, commit).items()
        self.files = {printable(name): entry for name, entry in entries if entry.is_file}

    def read(self, names: Sequence[str]) -> dict[str, bytes]:
        """Read files through one process. One whose blob is missing from the repository is left out."""
        blobs = git.read_blobs(self.repository, (self.files[name].oid for name in names))
        return {name: data for name, data in zip(names, blobs, strict=True) if data is not None}

    def _batches(self) -> Iterator[list[str]]:
        """The files that are small enough to search, a few at a time, since many may prove to be binary."""
        batch: list[str] = []
        size = 0
        for name, entry in self.files.items():
            if entry.size > limits.TEXT_FILE.most:
                continue
            if size + entry.size > _BYTES_A_BATCH:
                yield batch
                batch, size = [], 0
            batch.append(name)
            size += entry.size
        yield batch

    @cached_property
    def texts(self) -> dict[str, bytes]:
        """Held in memory, since each of many searches would otherwise unpack every blob again."""
        texts, total = {}, 0
        for batch in self._batches():
            for name, data in self.read(batch).items():
                if b"\0" not in data[:_BINARY_PROBE]:
                    texts[name] = data
                    total += len(data)
            limits.TEXT.check(total, f"commit {self.commit[:12]}")
        return texts

    def search(
        self, text: str, below: str = "", *, ignore_case: bool = False
    ) -> Iterator[Iterator[LineMatch]]:
        """The matches of a literal text, file by file. Only ASCII letters have a case here."""
        needle = text.encode().lower() if ignore_case else text.encode()
        folder = below + "/"
        for name, data in self.texts.items():
            if not below or name == below or name.startswith(folder):
                searched = data.lower() if ignore_case else data
                if needle in searched:
                    yield matches_in(name, data, needle, searched)
