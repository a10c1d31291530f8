"""The writer's tools. They search and read files that are in memory, so no name leads anywhere else."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from riido.authoring import limits
from riido.authoring.solved.trees import Tree
from riido.core.text import printable
from riido.models.arguments import Arguments
from riido.models.roles import Environment, Tool

_LINE_CHARACTERS = 300


class Search(Arguments):
    text: Annotated[str, Field(min_length=1, max_length=200)]
    path: str = ""


class Read(Arguments):
    path: str
    start_line: Annotated[int, Field(ge=1)] = 1


def _reply(rows: Iterable[str], if_more: str) -> str:
    taken: list[str] = []
    size = 0
    for row in rows:
        size += len(row) + 1
        if size > limits.WRITER_REPLY.most:
            return "\n".join([*taken, f"[there is more: {if_more}]"])
        taken.append(row)
    return "\n".join(taken) or "[no lines]"


def _shown(line: bytes) -> str:
    return line.decode(errors="replace").rstrip("\r")[:_LINE_CHARACTERS]


class SourceTools:
    def __init__(self, tree: Tree) -> None:
        self._texts = {printable(name): tree[name] for name in sorted(tree) if b"\0" not in tree[name]}

    @property
    def environment(self) -> Environment:
        search = "Find lines that hold a literal text (no regular expressions), optionally below a path."
        return {
            "search": Tool(search, Search, self.search),
            "read_file": Tool("Read numbered lines of a file.", Read, self.read_file),
        }

    def _matches(self, needle: bytes, below: str) -> Iterator[str]:
        for name, content in self._texts.items():
            if (below == "." or f"{name}/".startswith(f"{below}/")) and needle in content:
                for number, line in enumerate(content.split(b"\n"), 1):
                    if needle in line:
                        yield f"{name}:{number}: {_shown(line)}"

    def search(self, request: Search) -> str:
        matches = self._matches(request.text.encode(), posixpath.normpath(request.path.lstrip("/")))
        return _reply(matches, "narrow the text or the path")

    def read_file(self, request: Read) -> str:
        content = self._texts.get(posixpath.normpath(request.path.lstrip("/")))
        if content is None:
            return "error: the source has no such text file"
        lines = enumerate(content.split(b"\n")[request.start_line - 1 :], request.start_line)
        return _reply((f"{number}: {_shown(line)}" for number, line in lines), "pass a later start_line")
