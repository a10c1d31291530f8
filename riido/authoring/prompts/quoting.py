"""How much of a reference's new code a prompt or an issue quotes."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from riido.authoring.solved.go_files import end_of_signature
from riido.authoring.solved.solution import Solution

# Shorter lines, such as `return nil`, are in any text about Go.
_SHORTEST_LINE = 10
# An issue that quotes this share, or so many lines however much else changes, gives the heart of a fix away.
_TELLING_SHARE, _TELLING_LINES = 0.5, 5
# To call a finished prompt faulty takes more.
_FAULTY_SHARE, _FAULTY_CHARACTERS = 0.6, 20


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _added_lines(solution: Solution) -> Iterator[str]:
    """Without signatures, types and lone strings: a request may well name those."""
    for _, declared, tokens in solution.changes:
        start = end_of_signature(declared) if declared.kind in ("func", "method", "type") else declared.start
        body = (token for token in tokens if token.offset >= start)
        for _, on_line in groupby(body, key=lambda token: token.line):
            kept = [token for token in on_line if token.kind != "COMMENT"]
            if any(token.kind.isalpha() and token.kind != "STRING" for token in kept):
                yield _unspaced("".join(token.text for token in kept))


class _Quoted(NamedTuple):
    lines: int
    characters: int
    share: float


def _quoted(text: str, solution: Solution) -> _Quoted:
    """Code that the changed files had before does not count, since a report quotes the faulty lines."""
    old = _unspaced("".join(file.text(0, len(file.source)) for file in solution.before))
    # Prose quotes a condition without the brace that follows it.
    added = {line.strip("{}=") for line in _added_lines(solution)}
    added = {line for line in added if len(line) >= _SHORTEST_LINE and line not in old}
    unspaced = _unspaced(text)
    quoted = [line for line in added if line in unspaced]
    characters = sum(map(len, quoted))
    return _Quoted(len(quoted), characters, characters / sum(map(len, added)) if quoted else 0)


def quotes_fix(issue: str, solution: Solution) -> bool:
    quoted = _quoted(issue, solution)
    return quoted.share >= _TELLING_SHARE or quoted.lines >= _TELLING_LINES


def holds_solution(prompt: str, solution: Solution) -> bool:
    quoted = _quoted(prompt, solution)
    return quoted.share >= _FAULTY_SHARE and quoted.characters >= _FAULTY_CHARACTERS
