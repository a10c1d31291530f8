"""What a commit's message says of pull requests, branches and issues."""

import re
from typing import NamedTuple

_NUMBER = r"(?P<number>[1-9][0-9]{0,8})(?!\w)"
_PATH = r"[\w.-]{1,100}(?:/[\w.-]{1,100}){1,20}?"
# The subjects that GitHub, Gitea, Bitbucket, Azure DevOps and bors write. The last is a squashed request's.
_SUBJECTS = [
    re.compile(pattern)
    for pattern in (
        rf"Merge pull request #{_NUMBER}(?: (?:from|in) .*|:? ?(?P<title>.*))",
        rf"Merge pull request '(?P<title>.*)' \(#{_NUMBER}\) from .*",
        rf"Merged in \S+ \(pull request #{_NUMBER}\)",
        rf"(?:Merged PR |Pull request #){_NUMBER}: (?P<title>.*)",
        rf"Merge #{_NUMBER}",
        rf"(?P<title>.*)\([#!]{_NUMBER}\)\.?",
    )
]
# GitLab's line, and the trailers that bots put on each commit of a rebased request.
_TRAILER = re.compile(
    r"(?im)^(?:See merge request|Part-of:|PR-URL:|(?:GitHub-)?Pull-Request:) +\S{0,300}?"
    rf"(?:[#!]|/pull/|/merge_requests/){_NUMBER}[>/]?[ \t\r]*$"
)
_GIT_MERGE = re.compile(
    r"Merge (?:(?P<kind>(?:remote(?:-tracking)? )?branch|tag|commit) '(?P<name>[^']+)'"
    r"(?: of (?P<address>\S+))?"
    r"|branches |remote-tracking branches |commit from fork|(?:https?://|git@)\S+)"
)
_LASTING_BRANCH = re.compile(
    r"(?i)(?:[\w.-]+:)?(?:main|master|trunk|default|dev|devel|develop|development|next|stable|staging"
    r"|(?:releases?|stable|maint)(?:[-/_.]\S*[0-9]\S*)?|v?[0-9]+(?:\.[0-9x]+)+|v[0-9]+)"
)
_CLOSES = re.compile(
    r"(?i)(?<!\w)(?<!not )(?<!n't )(?<!partly )(?<!partially )"
    r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::[ \t]{0,8}|[ \t]{1,8})(?:\r?\n)?"
    rf"(?:(?P<path>{_PATH})?#|GH-|<?https?://(?:www\.)?(?P<address>{_PATH})(?:/-)?/issues/){_NUMBER}"
)
# A revert quotes the subject of what it undoes.
_REVERTED = re.compile(r'(?m)^(?:\* )?Revert ".*')
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_HOUSEKEEPING = re.compile(
    r"(?i)^(?:fixup!|squash!|amend!|wip\b|merge\b)"
    r"|\b(?:review|reviewers?|feedback|follow-?ups?|nits?|typos?|lint|linters?|gofmt|go fmt|rebase"
    r"|(?:pr|address\w*) comments?|suggestions? from)\b"
)


class Reference(NamedTuple):
    """An issue or a pull request, as a text names it."""

    number: int
    # `owner/name` or `host/owner/name` in small letters. Empty for the repository that holds the text.
    repository: str = ""

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


class MergedBranch(NamedTuple):
    # Whether work goes on there, as on `main`, so that a merge of it stands for no one request.
    is_lasting: bool
    # The repository that it was pulled from, if the message names one.
    address: str


def subject_of(message: str) -> str:
    return message.strip().partition("\n")[0].strip()


def _request_subject(message: str) -> re.Match[str] | None:
    subject = subject_of(message)
    return next(filter(None, (pattern.fullmatch(subject) for pattern in _SUBJECTS)), None)


def request_number(message: str) -> int | None:
    found = _TRAILER.search(message) or _request_subject(message)
    return int(found["number"]) if found else None


def may_mean_issue(message: str) -> bool:
    """People also write `Title (#12)` for the issue that a commit is about."""
    found = _request_subject(message)
    return found is not None and found.re is _SUBJECTS[-1] and not _TRAILER.search(message)


def merged_branch(message: str) -> MergedBranch | None:
    """For a subject that `git merge` or `git pull` wrote."""
    found = _GIT_MERGE.match(subject_of(message))
    if not found:
        return None
    name = found["name"] or ""
    if name and found["kind"].startswith("remote"):
        name = name.partition("/")[2]
    is_lasting = found["kind"] == "tag" or bool(_LASTING_BRANCH.fullmatch(name))
    return MergedBranch(is_lasting, found["address"] or "")


def without_comments(markdown: str) -> str:
    """A template leaves its advice in HTML comments."""
    return _COMMENT.sub("", markdown)


def closed_issues(text: str) -> list[Reference]:
    """As on GitHub, each issue needs a keyword of its own."""
    found = _CLOSES.finditer(_REVERTED.sub("", without_comments(text)))
    return [Reference(int(each["number"]), (each["path"] or each["address"] or "").lower()) for each in found]


def is_housekeeping(message: str) -> bool:
    """Whether a commit within a request is about its review, and not about what was asked."""
    return bool(_HOUSEKEEPING.search(subject_of(message)))


def own_words(message: str) -> str:
    """A request's message without what Git or the forge wrote, and without a squash's lines on its review."""
    subject, _, body = message.replace("\r\n", "\n").strip().partition("\n")
    if found := _request_subject(subject):
        subject = (found.groupdict().get("title") or "").strip()
    elif merged_branch(subject):
        subject = ""
    lines = _TRAILER.sub("", body).split("\n")
    kept = [line for line in lines if not (line.startswith("* ") and is_housekeeping(line[2:]))]
    return "\n".join([subject, *kept]).strip()
