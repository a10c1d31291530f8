"""Where names occur in Go source whose dependencies are not at hand, and edits at those places."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from riido.core import records
from riido.core.digests import key, tree_digest
from riido.golang.toolbox import Toolbox


@dataclass
class Occurrence:
    """One identifier, at a byte offset. `path` and `package` say which package it belongs to.

    - `global`: a name at package level, declared or used.
    - `embedded`: an embedded field, which has its type's name.
    - `method`: a method of `receiver`, which is "" for an interface.
    - `unknown`: what is selected from a value whose type is not known.
    - `qualifier`: the name before a dot, where only an import can have declared it.
    - `import`: the start of an import of `path`. The name is its alias, or "".
    """

    kind: Literal["global", "embedded", "method", "unknown", "qualifier", "import"]
    name: str
    file: str
    offset: int
    path: str
    package: str
    receiver: str


class TextEdit(NamedTuple):
    """Bytes that take the place of those from `start` to `end`."""

    start: int
    end: int
    text: bytes


def occurrences(
    toolbox: Toolbox, folders: Mapping[str, Mapping[str, bytes]], names: Iterable[str]
) -> list[Occurrence]:
    """Find the names, and every import and qualifier, in the files of each import path."""
    listed = []
    for path, texts in folders.items():
        files = [{"name": name, "text": texts[name]} for name in sorted(texts)]
        listed.append({"path": path, "files": files})
    answer = toolbox.ask({"names": {"folders": listed, "names": sorted(names)}})
    return records.parse(answer, dict[str, list[Occurrence]]).get("occurrences", [])


def unguessable(changes: Mapping[str, bytes | None]) -> str:
    """Digits for a new name that the changes cannot hold, since they would have to spell their own digest."""
    return key(tree_digest({name: text or b"" for name, text in changes.items()}))[:20]


def edited(text: bytes, edits: Iterable[TextEdit]) -> bytes:
    pieces, position = [], 0
    for edit in sorted(set(edits)):
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return b"".join([*pieces, text[position:]])
