"""New assertions for which the prompt gives no ground, as far as their words can tell."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from riido.authoring.prompts.wording import is_mentioned
from riido.authoring.review.findings import ReviewFinding, warning
from riido.authoring.review.omissions import values, vocabulary
from riido.authoring.review.omissions.assertions import ChangedTest
from riido.authoring.review.omissions.special_cases import SPECIAL_CASES
from riido.authoring.solved.solution import Solution
from riido.core.text import first_few

_CODE = "behaviour_not_in_prompt"
# A statement with fewer topics than this adds little to its first line.
_TERSE_TOPICS = 12
# These announce a change, and leave open what it is.
_VAGUE = re.compile(
    r"(?i)^(chore|refactor|tests?|style|ci|docs?|wip)\b|^([^\s:]+: *)?updat\w+"
    r"|\b(improv\w+|better|refactor\w*"
    r"|rework\w*|clean ?up|tweak\w*|polish\w*|simplif\w+|misc\w*|various|fix\w* some|add\w* more"
    r"|(edge|corner) cases?|review\w*|feedback|follow-?up)\b"
)
_SYMBOLS = re.compile(r"(?<!\S)[`'\"]?([<>=!^~*&|%$@+]{1,3})")
_MOST_NAMED = 3


def _new_cases(test: ChangedTest) -> Iterator[str]:
    """The subtests that a change must fix, and that a new line names."""
    strings = {text[1:-1].replace(" ", "_") for text in test.strings}
    return (f"{test.name}/{name}" for name in test.subtests if name.rpartition("/")[2] in strings)


def _own_words(name: str) -> str:
    return " ".join(vocabulary.words(name.rpartition("/")[2]))


def special_cases(
    prompt: str, tests: Sequence[ChangedTest], reported: Collection[str]
) -> Iterator[ReviewFinding]:
    """Those that the name of a new test or of a new case announces."""
    names = [(test.name, test) for test in tests if test.is_new]
    names += [(name, test) for test in tests for name in _new_cases(test)]
    for case in SPECIAL_CASES:
        if case.name in reported or case.is_stated(prompt):
            continue
        for name, test in names:
            if case.is_announced(_own_words(name)):
                yield warning(
                    _CODE, f"the prompt does not speak of {case.name}, which {name} tests ({test.place})"
                )
                break


def private_functions(
    prompt: str, tests: Sequence[ChangedTest], solution: Solution
) -> Iterator[ReviewFinding]:
    """A right solution may leave such a function alone, or give it other results."""
    had = {declared.name for file in solution.before for declared in file.outline.declarations}
    changed = {change.declared.name for change in solution.changes if change.declared.kind == "func"}
    for name in sorted(changed & had):
        if name[0].isupper() or is_mentioned(name, prompt):
            continue
        for test in tests:
            if name.lower() in test.name.lower() and re.search(rf"\b{name}\(", test.source):
                message = f"{test.name} ({test.place}) holds the private function `{name}` to new results"
                yield warning(_CODE, f"{message}, and the prompt does not name it")
                break


def _is_about(test: ChangedTest, statement: str, prompt: str, new_api: Collection[str]) -> bool:
    """Whether the prompt has anything to do with the test."""
    topics = vocabulary.topics(statement)
    if topics & vocabulary.topics(test.source):
        return True
    strings = "".join(test.strings)
    if any(symbol in strings for symbol in _SYMBOLS.findall(statement)):
        return True
    uses_named_api = any(is_mentioned(name, prompt) for name in test.names.intersection(new_api))
    # Declarations alone do not say what a name is for.
    says_anything = bool(topics or _SYMBOLS.search(statement))
    return (uses_named_api and says_anything) or values.gives_one(prompt, test)


class _Topics(NamedTuple):
    """Each is a set of stems."""

    told: set[str]
    # Those of the names under test. To name a function is no ground for what it has to do.
    api: set[str]
    # Those of the reference's new lines, with their comments.
    added: set[str]

    @classmethod
    def of(cls, prompt: str, solution: Solution) -> "_Topics":
        used = {token.text for file in solution.contract for token in file.outline.tokens}
        declared = {each.name for file in solution.after for each in file.outline.declarations}
        old = {line for file in solution.before for line in file.source.splitlines()}
        new = {line for file in solution.after for line in file.source.splitlines()}
        added = b"\n".join(new - old).decode(errors="replace")
        return cls(*map(vocabulary.topics, (prompt, " ".join(declared & used), added)))

    def own(self, text: str) -> set[str]:
        return vocabulary.topics(text) - self.api

    def case_in(self, name: str) -> set[str]:
        """What a test's name says of its case. A special case has a check that knows its other names."""
        own = _own_words(name)
        is_special = any(case.is_announced(own) for case in SPECIAL_CASES)
        return set() if is_special else self.own(" ".join(word for word in own.split() if len(word) > 3))


def _unasked(test: ChangedTest, topics: _Topics, new_api: Collection[str]) -> Iterator[str]:
    """The test, or its cases, whose names say what they add, where the prompt has none of those words.

    New code needs many tests that follow from what it is. So there the reference must have the words too.
    """
    if test.is_new:
        case = topics.case_in(test.name)
        if test.names.intersection(new_api):
            case &= topics.added
        if case and not topics.told & topics.own(" ".join([test.name, *test.comments, *test.strings])):
            yield test.name
            return
    for name in _new_cases(test):
        case = topics.case_in(name)
        if case & topics.added and not case & topics.told:
            yield name


def ungrounded(
    statement: str, prompt: str, tests: Sequence[ChangedTest], solution: Solution, new_api: Collection[str]
) -> Iterator[ReviewFinding]:
    """`prompt` is the statement with the declarations and messages. `new_api` has the new names."""
    if not tests:
        return
    named = first_few([f"{test.name} ({test.place})" for test in tests], _MOST_NAMED)
    vague = _VAGUE.search(statement.partition("\n")[0])
    if vague and len(vocabulary.topics(statement)) < _TERSE_TOPICS:
        yield warning(_CODE, f"the prompt says `{vague[0]}`, and what is to change stands only in {named}")
    elif not any(_is_about(test, statement, prompt, new_api) for test in tests):
        yield warning(_CODE, f"the prompt says nothing of what is new in {named}")
    else:
        topics = _Topics.of(prompt, solution)
        unasked = [f"{name} ({test.place})" for test in tests for name in _unasked(test, topics, new_api)]
        if unasked:
            yield warning(_CODE, f"the prompt gives no ground for {first_few(unasked, _MOST_NAMED)}")
