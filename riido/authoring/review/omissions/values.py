"""Expected values that the contract changes or brings in, and that the prompt does not give."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from riido.authoring.prompts import texts
from riido.authoring.prompts.wording import is_mentioned
from riido.authoring.review.findings import ReviewFinding, warning
from riido.authoring.review.omissions.assertions import ChangedTest, Line
from riido.authoring.solved.solution import Solution
from riido.golang.facts.outlines import Token

_LITERALS = ("STRING", "INT", "FLOAT", "CHAR")
_SENTINEL = re.compile(r"[Ee]rr[A-Z]\w*")
# A longer line is data.
_MOST_TOKENS = 100
_SHOWN_CHARACTERS = 100


def _with_gaps(line: Line) -> Iterator[tuple[tuple[str, ...], int]]:
    """The line with each of its literals left out in turn, and where that was."""
    if len(line.tokens) <= _MOST_TOKENS:
        for at, token in enumerate(line.tokens):
            if token.kind in _LITERALS and not texts.is_report(line.tokens, at):
                yield (*line.texts[:at], token.kind, *line.texts[at + 1 :]), at


def _value(token: Token) -> str:
    return texts.value_of(token) if token.kind == "STRING" else token.text


def _first_difference(old: str, new: str) -> tuple[str, str]:
    """Of a text of many lines, one line will do as an example."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    pairs = zip(old_lines, new_lines, strict=False)
    return next((pair for pair in pairs if pair[0] != pair[1]), (old, new))


def _is_incidental(line: Line, at: int) -> bool:
    """An argument of the call whose result is compared, or an index, a length or a loop's bound."""
    if line.texts[at + 1 : at + 3] in ((")", "=="), (")", "!=")):
        return True
    is_count = line.texts[at - 1] == "[" or "len" in line.texts or "for" in line.texts
    return line.tokens[at].kind == "INT" and is_count


def _changed_values(test: ChangedTest) -> Iterator[tuple[Line, str, str]]:
    """A line that differs from a removed one in its last literal alone. The inputs come before that."""
    removed = defaultdict(list)
    for line in test.removed_lines:
        for rest, at in _with_gaps(line):
            removed[rest].append(line.tokens[at])
    for line in test.new_lines:
        gaps = list(_with_gaps(line))
        if not gaps:
            continue
        rest, at = gaps[-1]
        if len(removed[rest]) == 1 and not _is_incidental(line, at):
            yield line, *_first_difference(_value(removed[rest][0]), _value(line.tokens[at]))


def _has_ground(old: str, new: str, prompt: str) -> bool:
    """The prompt gives the value, or the words that are new in it, or the rule that rearranges the old."""
    if not new.strip() or is_mentioned(new, prompt):
        return True
    old_words, new_words = (re.findall(r"[^\W\d_]+|\d+|\S", text) for text in (old, new))
    if old_words == new_words:
        return bool(re.search(r"(?i)space|indent|align|\bpad|newline|\btab", prompt))
    if sorted(old_words) == sorted(new_words):
        return bool(re.search(r"(?i)\border|sort|alphabet|revers", prompt))
    added = set(new_words) - set(old_words)
    if added <= {'"', "'", "`"}:
        return not added or "quot" in prompt.lower()
    return all(is_mentioned(word, prompt) for word in added if word.isalnum()) and any(
        map(str.isalnum, added)
    )


def _shown(value: str) -> str:
    """With its spaces, which may be all that differs."""
    shown = value.replace("\n", "\\n")
    return shown if len(shown) <= _SHOWN_CHARACTERS else shown[:_SHOWN_CHARACTERS] + "..."


def gives_one(prompt: str, test: ChangedTest) -> bool:
    """Whether the prompt gives a ground for any value that the test changes."""
    return any(_has_ground(old, new, prompt) for _, old, new in _changed_values(test))


def changed_expectations(prompt: str, tests: Sequence[ChangedTest]) -> Iterator[ReviewFinding]:
    """One example for each test is enough, since a rule that a prompt gives covers the rest."""
    reported = set()
    for test in tests:
        changed = list(_changed_values(test))
        if not changed or gives_one(prompt, test):
            continue
        line, old, new = changed[0]
        if line.place not in reported:
            reported.add(line.place)
            message = f"{test.name} now expects `{_shown(new)}` where it had `{_shown(old)}` ({line.place})"
            yield warning("value_not_in_prompt", f"{message}, and the prompt gives no such value")


def expected_errors(prompt: str, tests: Sequence[ChangedTest], solution: Solution) -> Iterator[ReviewFinding]:
    """Errors that the source already has, which the reference returns anew and a new assertion expects."""
    had = {token.text for file in solution.before for token in file.outline.tokens}
    returned = {token.text for change in solution.changes for token in change.tokens if token.text in had}
    tested = b"\n".join(solution.base.get(file.name, b"") for file in solution.contract)
    unreported = {name for name in returned if _SENTINEL.fullmatch(name) and name.encode() not in tested}
    for test in tests:
        for line in test.new_lines:
            for name in sorted(unreported.intersection(line.texts)):
                unreported.remove(name)
                if not is_mentioned(name, prompt):
                    message = f"{test.name} expects the error `{name}` ({line.place}), which the prompt omits"
                    yield warning("value_not_in_prompt", message)
