"""Where names occur in Go source whose dependencies are not at hand, and edits at those places."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from riido.core import cache, files
from riido.core.digests import key, tree_digest
from riido.golang.facts.source_facts import FileFacts, FileRequest, describe_files
from riido.golang.toolbox import Toolbox


class Occurrence(Struct):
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


class Edit(NamedTuple):
    """Bytes that take the place of those from `start` to `end`."""

    start: int
    end: int
    text: bytes


class _Answer(Struct):
    occurrences: Sequence[Occurrence] = ()


def describe_texts(toolbox: Toolbox, texts: Mapping[str, bytes]) -> dict[str, FileFacts]:
    if not texts:
        return {}
    with cache.scratch() as folder:
        files.write_tree(folder, {str(index): text for index, text in enumerate(texts.values())})
        requests = [FileRequest(toolbox.inside(folder / str(index))) for index in range(len(texts))]
        return dict(zip(texts, describe_files(toolbox, requests), strict=True))


def occurrences(
    toolbox: Toolbox, folders: Mapping[str, Mapping[str, bytes]], names: Iterable[str]
) -> Sequence[Occurrence]:
    """Find the names, and every import and qualifier, in the files of each import path."""
    listed = []
    for path, texts in folders.items():
        listed.append(
            {"path": path, "files": [{"name": name, "text": texts[name]} for name in sorted(texts)]}
        )
    answer = toolbox.ask({"names": {"folders": listed, "names": sorted(names)}})
    return msgspec.json.decode(answer, type=_Answer).occurrences


def unguessable(changes: Mapping[str, bytes | None]) -> str:
    """Digits for a new name that the changes cannot hold, since they would have to spell their own digest."""
    return key(tree_digest({name: text or b"" for name, text in changes.items()}))[:20]


def edited(text: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, position = [], 0
    for edit in sorted(set(edits)):
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return b"".join([*pieces, text[position:]])
