"""The words that a change's prompt starts with, and where they came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from riido.authoring import limits
from riido.authoring.mining import messages
from riido.authoring.mining.changes import Change
from riido.authoring.mining.export import Closed, Entry, Export
from riido.authoring.prompts import drafting, quoting, templates
from riido.authoring.solved.history import Commit
from riido.authoring.solved.solution import Solution
from riido.core.text import first_few

# What an issue's template leaves when nobody fills it in.
_TEMPLATE_LINE = re.compile(r"(?m)^[ \t]*(?:#+ .*|\*\*.*\*\*:?|_No response_|[-*] \[[ xX]\] .*|[-`=]*)$")
_MOST_MESSAGES = 20
_MOST_NAMED = 5


class Request(NamedTuple):
    text: str
    is_draft: bool
    # Keys of a task's `[origin]`.
    origin: dict[str, str]

    def added_to(self, keys: dict[str, Any]) -> dict[str, Any]:
        """`keys` are those of task.toml."""
        return keys | {"prompt_is_draft": self.is_draft, "origin": keys["origin"] | self.origin}


def _body(entry: Entry) -> str:
    return (entry.body or "").replace("\r\n", "\n").strip()


def _text_of(entry: Entry) -> str:
    return f"{entry.title.strip()}\n\n{_body(entry)}".strip()


def _says_nothing(issue: Entry) -> bool:
    return not _TEMPLATE_LINE.sub("", messages.without_comments(_body(issue))).strip()


def _tells_of_request(commit: Commit) -> bool:
    """A commit from outside the mined range is read without its files."""
    changes_code = not commit.files or any(name.endswith(".go") for name in commit.files)
    return changes_code and not messages.is_housekeeping(commit.message)


def _without_repeats(paragraphs: Iterable[str]) -> list[str]:
    """A request's title is often a commit's subject too, or the start of one."""
    kept: dict[str, str] = {}
    previous = ""
    for paragraph in paragraphs:
        words = " ".join(re.findall(r"\w+", paragraph.lower()))
        if not words or words in kept:
            continue
        if previous and words.startswith(previous):
            del kept[previous]
        kept[words], previous = paragraph, words
    return list(kept.values())


def _from_messages(change: Change) -> str:
    """A merge has little more than a title, so what its commits say follows that."""
    commits = [commit for commit in (*change.inner, change.commit) if len(commit.parents) == 1]
    telling = [commit for commit in commits if _tells_of_request(commit)] or commits[:1]
    merge = [change.commit] if len(change.commit.parents) > 1 else []
    texts = (messages.own_words(commit.message) for commit in (*merge, *telling[:_MOST_MESSAGES]))
    paragraphs = (part for text in texts for part in drafting.from_commit_message(text).split("\n\n"))
    return "\n\n".join(_without_repeats(paragraphs)) or messages.subject_of(change.commit.message)


def _draft(change: Change, export: Export) -> str:
    if not change.is_request:
        return drafting.from_commit_message(change.commit.message)
    request = export.pull_requests.get(change.pull_request or 0)
    if request and not _says_nothing(request):
        return templates.without_blanks(
            messages.without_comments(_text_of(request))[: limits.ISSUE_TEXT.most]
        )
    return _from_messages(change)


def closed_issues(change: Change, export: Export) -> Closed:
    texts = [commit.message for commit in (change.commit, *change.inner)]
    return export.closed_by(change.pull_request, texts, change.commit.committed_at)


def _why_draft(issues: Sequence[Entry], text: str, parse: Callable[[], Solution]) -> str | None:
    if all(map(_says_nothing, issues)):
        return "the issue has only a title"
    if quoting.quotes_fix(text, parse()):
        return "the issue quotes the fix"
    return None


def request_for(change: Change, export: Export, parse: Callable[[], Solution]) -> Request:
    """`parse` is called only if the change closes an issue."""
    origin = {"prompt_source": "pull_request" if change.is_request else "commit"}
    if change.pull_request:
        origin["pull_request"] = str(change.pull_request)
    closed = closed_issues(change, export)
    notes = []
    if closed.missing:
        notes.append(f"the export lacks {first_few([str(each) for each in closed.missing], _MOST_NAMED)}")
    text, is_draft = "\n\n---\n\n".join(map(_text_of, closed.issues)), True
    if closed.issues:
        origin["issue"] = ", ".join(map(export.name_of, closed.issues))
    if len(text) > limits.ISSUE_TEXT.most:
        notes.append(f"the text of its issues is past the limit of {limits.ISSUE_TEXT.shown}")
        text = ""
    if text:
        origin["prompt_source"] = "issue"
        why = _why_draft(closed.issues, text, parse)
        notes += filter(None, [why])
        is_draft = why is not None
    if notes:
        origin["prompt_note"] = "; ".join(notes)
    return Request(drafting.quoted(text or _draft(change, export)), is_draft, origin)
