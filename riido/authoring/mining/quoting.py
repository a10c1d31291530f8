"""Whether an issue quotes the fix that closed it."""

from collections.abc import Iterator
from itertools import groupby

from riido.authoring.solved.go_files import end_of_signature
from riido.authoring.solved.solution import Solution

# Shorter lines, such as `return nil`, are in any text about Go.
_SHORTEST_LINE = 10
_QUOTED_SHARE = 0.5
# So many lines give the heart of a fix away, however much else it changes.
_MANY_LINES = 5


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


def quotes_fix(text: str, solution: Solution) -> bool:
    """Code that the changed files had before does not count, since a report quotes the faulty lines."""
    old = _unspaced("".join(file.text(0, len(file.source)) for file in solution.before))
    added = {line for line in _added_lines(solution) if len(line) >= _SHORTEST_LINE and line not in old}
    unspaced = _unspaced(text)
    quoted = [line for line in added if line in unspaced]
    is_most = sum(map(len, quoted)) >= _QUOTED_SHARE * sum(map(len, added))
    return bool(quoted) and (is_most or len(quoted) >= _MANY_LINES)
