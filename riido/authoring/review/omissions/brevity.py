"""A change with many cases, whose statement was written for people who could see the tests.

Words cannot show which case such a statement leaves out, but it seldom has them all. The three bounds come
from model-labelled mined tasks, and docs/prompts.md gives what they find on others.
"""

from collections.abc import Iterator, Sequence

from riido.authoring.review.findings import ReviewFinding, warning
from riido.authoring.review.omissions import vocabulary
from riido.authoring.review.omissions.assertions import ChangedTest
from riido.authoring.solved.solution import Solution
from riido.core.text import first_few
from riido.task.definition import Definition

_BRANCHING = ("if", "case", "&&", "||")
_MANY_BRANCHES = 4
_MANY_TEXTS = 8
_AMPLE_TOPICS = 40
_MOST_NAMED = 3


def is_borrowed(definition: Definition) -> bool:
    """Whether the statement is a commit's message, a pull request or an issue, not written as a prompt."""
    is_issue = definition.origin.get("prompt_source") == "issue" and "prompt_writer" not in definition.origin
    return definition.prompt_is_draft or is_issue


def judge(statement: str, tests: Sequence[ChangedTest], solution: Solution) -> Iterator[ReviewFinding]:
    branches = sum(token.text in _BRANCHING for change in solution.changes for token in change.tokens)
    texts = {text for test in tests for text in test.strings}
    is_brief = len(vocabulary.topics(statement)) < _AMPLE_TOPICS
    if is_brief and branches >= _MANY_BRANCHES and len(texts) >= _MANY_TEXTS:
        largest = sorted(tests, key=lambda test: len(test.new_lines), reverse=True)
        named = first_few([f"{test.name} ({test.place})" for test in largest], _MOST_NAMED)
        message = f"the statement is brief for a change with {branches} new branches"
        yield warning("prompt_too_brief", f"{message}; see that it states each case of {named}")
