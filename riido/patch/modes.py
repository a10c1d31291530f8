"""The symbolic links and the executable bits that a patch gives. Applying it leaves both out."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from riido.patch.apply import sections_of


class Modes(NamedTuple):
    # Each new link with its target, which may lead anywhere.
    links: dict[str, str]
    executables: set[str]


def modes_of(tree: Mapping[str, bytes], patch: bytes, executables: Iterable[str] = ()) -> Modes:
    """`executables` are the tree's, whose bits a rename keeps. A damaged patch raises `PatchMismatch`."""
    found = Modes({}, set(executables))
    for file in sections_of(tree, patch):
        found.links.pop(file.name, None)
        if file.new_mode == b"120000" and file.creates and file.hunks:
            first_line, _, rest = file.hunks[0].body.partition(b"\n")
            # Only a line that has no line end is the whole target.
            if rest.startswith(b"\\"):
                found.links[file.name] = os.fsdecode(first_line.removeprefix(b"+"))
        elif file.new_mode == b"100755" or (not file.new_mode and file.source in found.executables):
            found.executables.add(file.name)
    return found
