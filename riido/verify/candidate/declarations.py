"""Which top-level declarations a change touches."""

from collections.abc import Iterator
from typing import NamedTuple

from riido.golang.facts.source_facts import Declaration, FileFacts


class Version(NamedTuple):
    text: bytes
    facts: FileFacts


def identity(declared: Declaration) -> str:
    return f"{declared.receiver}.{declared.name}".lstrip(".")


def changed(before: Version | None, after: Version) -> Iterator[Declaration]:
    """The declarations that are new, or have another text."""
    old = set()
    if before:
        old = {before.text[each.start : each.end] for each in before.facts.declarations}
    return (each for each in after.facts.declarations if after.text[each.start : each.end] not in old)
