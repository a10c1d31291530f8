"""The tracked files of one commit, read from Git's objects and never from the working tree."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from riido.adopt import limits
from riido.core import git
from riido.core.limits import MIB
from riido.core.text import printable

_BYTES_A_CALL = 16 * MIB
# Git's own test for a binary file: a zero byte this early.
_BINARY_PROBE = 8000


class Match(NamedTuple):
    path: str
    line: int
    text: str


def split_lines(data: bytes) -> list[str]:
    """Lines as Git numbers them."""
    lines = data.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    return [line.removesuffix("\r") for line in lines]


def around(line: str, position: int = 0) -> str:
    """As much of a long line as is shown."""
    start = max(0, min(position - limits.LINE.most // 3, len(line) - limits.LINE.most))
    return line[start : start + limits.LINE.most]


def matches_in(path: str, data: bytes, needle: bytes, searched: bytes) -> Iterator[Match]:
    """Each line of `data` on which `searched`, which is `data` or its lower case, has the needle."""
    line, counted, at = 1, 0, searched.find(needle)
    while at >= 0:
        start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
        end = len(data) if end < 0 else end
        line, counted = line + data.count(b"\n", counted, start), start
        position = len(data[start:at].decode(errors="replace"))
        yield Match(path, line, around(split_lines(data[start:end])[0], position))
        at = searched.find(needle, end + 1)


class Snapshot:
    def __init__(self, repository: Path, commit: str) -> None:
        self.repository, self.commit = repository, commit
        # Links and submodules are left out, so no name leads anywhere else.
        entries = git.list_tree(repository, commit).items()
        self.files = {printable(name): entry for name, entry in entries if entry.is_file}

    @cached_property
    def texts(self) -> dict[str, bytes]:
        """Held in memory, since each of many searches would otherwise unpack every blob again."""
        batches: list[list[str]] = [[]]
        size = 0
        for name, entry in self.files.items():
            if entry.size <= limits.TEXT_FILE.most:
                if (size := size + entry.size) > _BYTES_A_CALL:
                    batches.append([])
                    size = entry.size
                batches[-1].append(name)
        texts, total = {}, 0
        for names in batches:
            blobs = git.read_blobs(self.repository, (self.files[name].oid for name in names))
            for name, data in zip(names, blobs, strict=True):
                if data is not None and data.find(b"\0", 0, _BINARY_PROBE) < 0:
                    texts[name] = data
                    total += len(data)
            limits.TEXT.check(total, f"commit {self.commit[:12]}")
        return texts

    def search(self, text: str, below: str = "", *, ignore_case: bool = False) -> Iterator[Iterator[Match]]:
        """The matches of a literal text, file by file. Only ASCII letters have a case here."""
        needle = text.encode().lower() if ignore_case else text.encode()
        folder = below + "/"
        for name, data in self.texts.items():
            if not below or name == below or name.startswith(folder):
                searched = data.lower() if ignore_case else data
                if needle in searched:
                    yield matches_in(name, data, needle, searched)
