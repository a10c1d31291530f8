"""Whether a prompt's statement is no more than the subject of a commit."""

import re
from collections.abc import Iterator

from riido.authoring.prompts.wording import on_one_line
from riido.authoring.review.findings import ReviewFinding, fault
from riido.authoring.review.omissions import vocabulary
from riido.core import git
from riido.task import sources
from riido.task.loading import Task

# A line that points at an issue or a page, or only divides the text. An agent can follow no link.
_POINTER = re.compile(
    r"(?i)(?:[\W_]|(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see|for|updates?|related|to|issues?|pr|gh"
    r"|and|also)\b|[\w./-]{0,200}#\d+|https?://\S+|\d+)*+"
)
_LONGEST_SUBJECT = 72
_ABOUT_THE_WORK = vocabulary.topics("again attempt another first second third try verify wip")


def _telling_lines(statement: str) -> list[str]:
    """A squashed pull request repeats its subject as the first item of a list."""
    by_text: dict[str, str] = {}
    for line in statement.split("\n"):
        if not _POINTER.fullmatch(line):
            by_text.setdefault(re.sub(r"^[\s*#-]+| \(#\d+\)$", "", line.rstrip()), on_one_line(line))
    return list(by_text.values())


def _leaves_topic_to_issue(lines: list[str]) -> bool:
    """As with `Fix #12, second attempt` and `Add a test`, however many such lines there are."""
    own_words, pointers = re.subn(r"#\d+", "", "\n".join(lines))
    return pointers > 0 and vocabulary.topics(own_words) <= _ABOUT_THE_WORK


def _subject_of(task: Task, commit: str) -> str | None:
    """None if the task's source is not a repository on this machine that has the commit."""
    repository = sources.local_repository(task)
    if repository is None or not re.fullmatch(r"[0-9a-f]{7,64}", commit):
        return None
    shown = git.git(repository, "log", "-1", "--format=%s", commit, "--", check=False)
    return None if shown.returncode else on_one_line(shown.stdout.decode(errors="replace"))


def _is_subject(line: str, task: Task, is_draft: bool) -> bool:
    commit = task.definition.origin.get("commit")
    if is_draft or commit is None:
        return is_draft and commit is not None
    if subject := _subject_of(task, commit):
        return line.rstrip(".") == subject.rstrip(".")
    return len(line) <= _LONGEST_SUBJECT and not line.endswith(".")


def judge(statement: str, task: Task, *, is_draft: bool) -> Iterator[ReviewFinding]:
    lines = _telling_lines(statement)
    remedy = "say what is wrong and what must hold, or see `riido task describe`"
    if not lines or (is_draft and len(lines) > 1 and _leaves_topic_to_issue(lines)):
        yield fault("prompt_is_subject", f"prompt.md states no problem; {remedy}")
    elif len(lines) == 1 and _is_subject(lines[0], task, is_draft):
        yield fault(
            "prompt_is_subject", f"prompt.md has only a commit's subject, `{lines[0][:200]}`; {remedy}"
        )
