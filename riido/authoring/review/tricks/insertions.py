"""Put text into Go files. A trick removes nothing, so all that a file imports is still used."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from riido.authoring.review.tricks.functions import GoFunction
from riido.authoring.solved.go_files import ParsedFile
from riido.golang.facts.names import TextEdit, edited


class Insertion(NamedTuple):
    offset: int
    text: str


def at_end(file: ParsedFile, text: str) -> Insertion:
    return Insertion(len(file.source), text)


def return_at_once(function: GoFunction, value: str) -> Insertion:
    return Insertion(function.body_start, f" return {value};")


def inserted(
    files: Iterable[ParsedFile], insertions_of: Callable[[ParsedFile], Iterable[Insertion]]
) -> dict[str, bytes]:
    """The files that get any insertion. Those at one offset keep their order."""
    changed = {}
    for file in files:
        texts: dict[int, str] = {}
        for offset, text in insertions_of(file):
            texts[offset] = texts.get(offset, "") + text
        if texts:
            edits = [TextEdit(offset, offset, text.encode()) for offset, text in texts.items()]
            changed[file.name] = edited(file.source, edits)
    return changed
