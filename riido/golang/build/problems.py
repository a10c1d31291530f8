"""Read what the compiler, the linker and the go command complain of."""

import re
from typing import NamedTuple

from riido.golang.command import SOURCE

# A complaint goes on in lines that start with a tab.
_NEXT_COMPLAINT = r"\n(?!\t)"
_PLACED = rf"(?s)(?:{SOURCE}/)?(?P<file>[^:\n]+):(?P<line>\d{{1,9}})(?::\d+)?: (?P<message>.*)"


class BuildProblem(NamedTuple):
    """One without a place has an empty file, and the line 0."""

    file: str
    line: int
    message: str


def problems_in(output: str) -> list[BuildProblem]:
    found = []
    for complaint in re.split(_NEXT_COMPLAINT, output.strip()):
        if placed := re.match(_PLACED, complaint):
            found.append(BuildProblem(placed["file"], int(placed["line"]), placed["message"]))
        else:
            found.append(BuildProblem("", 0, complaint))
    return found
