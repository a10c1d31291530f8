"""The patterns of `//go:embed` directives, and the files that they take in (see Go's package embed)."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from riido.golang import layout
from riido.golang.facts.source_facts import describe_texts
from riido.golang.toolbox import Toolbox

_ARGUMENT = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|\S+')


def _unquoted(argument: str) -> str:
    if not argument.startswith('"'):
        return argument.strip("`")
    try:
        return str(json.loads(argument))
    except ValueError:
        return argument.strip('"')


def find_patterns(toolbox: Toolbox, tree: Mapping[str, bytes], names: Iterable[str]) -> list[str]:
    """The patterns in these Go files. Go's parser finds the directives, so one inside a string is none."""
    texts = {name: tree[name] for name in names if b"//go:embed" in tree[name]}
    patterns = []
    for file in describe_texts(toolbox, texts).values():
        for directive in file.directives:
            verb, *arguments = _ARGUMENT.findall(directive.text)
            if verb == "go:embed":
                patterns += [_unquoted(argument) for argument in arguments]
    return patterns


def matches(pattern: str, name: str) -> bool:
    """Whether a pattern takes in a file, which is named from the package's folder."""
    # Go writes `[^a]` for fnmatch's `[!a]`, and `\*` for its `[*]`.
    glob = re.sub(r"\\(.)", r"[\1]", pattern.removeprefix("all:").replace("[^", "[!"))
    globs, parts = glob.split("/"), name.split("/")
    if len(parts) < len(globs) or not all(map(fnmatchcase, parts, globs)):
        return False
    below_match = parts[len(globs) :]
    return pattern.startswith("all:") or not any(map(layout.is_ignored, below_match))


def is_embedded(name: str, patterns_in: Callable[[str], Sequence[str]]) -> bool:
    """Whether a package at or above a file embeds it. `patterns_in` gives the patterns of a folder."""
    for folder in layout.folders_above(name):
        inside = name.removeprefix(folder).lstrip("/")
        if any(matches(pattern, inside) for pattern in patterns_in(folder)):
            return True
    return False
