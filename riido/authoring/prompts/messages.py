"""The exact words, such as those of an error, that a reference adds and its contract looks for."""

import re
from collections.abc import Iterable, Iterator

from riido.authoring.solved.solution import Solution

# The first argument of these is what a test says, and not what it looks for.
_REPORTS = {"Error", "Errorf", "Fatal", "Fatalf", "Log", "Logf", "Skip", "Skipf", "Run"}
_VERB_ESCAPE_OR_QUOTE = re.compile(r"%[-+# 0-9.*\[\]]*[a-zA-Z%]|\\.|[\"`\n]")
_SHORTEST_PHRASE = 8


def _phrases(literals: Iterable[str]) -> set[str]:
    """The runs of several words between the formatting verbs, escapes and quotes of string literals."""
    found = set()
    for literal in literals:
        for part in _VERB_ESCAPE_OR_QUOTE.split(literal):
            phrase = part.strip(" :;,.'()")
            if len(phrase) >= _SHORTEST_PHRASE and re.search(r"\w \w", phrase):
                found.add(phrase)
    return found


def _expected_literals(solution: Solution) -> Iterator[str]:
    for file in solution.contract:
        tokens = file.outline.tokens
        # The token two before a first argument is the name of the function.
        for function, token in zip(tokens, tokens[2:], strict=False):
            if token.kind == "STRING" and function.text not in _REPORTS:
                yield token.text


def _added_literals(solution: Solution) -> Iterator[str]:
    for change in solution.changes:
        yield from (token.text for token in change.tokens if token.kind == "STRING")


def _is_in_base(phrase: str, solution: Solution) -> bool:
    return any(phrase.encode() in content for name, content in solution.base.items() if name.endswith(".go"))


def find(solution: Solution) -> list[str]:
    expected = list(_expected_literals(solution))
    expected_phrases = _phrases(expected)
    shared = set()
    for phrase in _phrases(_added_literals(solution)):
        if any(phrase in literal for literal in expected):
            shared.add(phrase)
        else:
            # A test may look for a part of the message only.
            shared.update(part for part in expected_phrases if part in phrase)
    return sorted(phrase for phrase in shared if not _is_in_base(phrase, solution))
