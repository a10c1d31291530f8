"""Which issues name which items, from the JSON of `gh issue list`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import field_validator
from pydantic.alias_generators import to_camel

from riido.adopt import limits
from riido.adopt.plan.items import ID
from riido.adopt.proposal import IssueMention, IssueState
from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord

_COMMAND = "gh issue list --state all --limit 1000 --json number,title,body,state,stateReason"
_ANY_ID = re.compile(rf"(?<![\w-])(?i:{ID})(?!_)")
# A line such as "Implements T1", or one that starts with "T1:" or is only "T1".
_DELIVERS = re.compile(
    rf"(?im)^[ \t]{{0,8}}(?:(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|implement(?:s|ed)|deliver(?:s|ed)|"
    rf"complete[sd]|finishe[sd]|(?:plan )?item):? +({ID})|({ID})(?::|[ \t\r]*$))"
)


class Issue(ForeignRecord, alias_generator=to_camel):
    """GitHub's format, so other keys are let through."""

    title: str
    state: str
    number: int | None = None
    body: str | None = None
    state_reason: str | None = None

    @field_validator("state")
    @classmethod
    def _require_known_state(cls, state: str) -> str:
        if state.lower() not in ("open", "closed", "merged"):
            raise ValueError(f"the state {state!r} is neither OPEN nor CLOSED")
        return state


class IssueExport(NamedTuple):
    issues: list[Issue]
    digest: str | None


Kind = TypeVar("Kind", bound=Issue)


def _decode(text: str, kind: type[list[Kind]], path: Path) -> list[Kind]:
    try:
        return records.decode(text, kind, path)
    except Refusal as error:
        raise Refusal(error.code, error.message, f"Write it with `{_COMMAND}`.") from error


def read_as(path: Path, kind: type[list[Kind]]) -> list[Kind]:
    """For a reader that needs more of GitHub's keys."""
    return _decode(files.read_text(path, limits.ISSUES), kind, path)


def read(path: Path) -> IssueExport:
    text = files.read_text(path, limits.ISSUES)
    issues = _decode(text, list[Issue], path)
    # Two exports joined together hold some issues twice.
    distinct = {(issue.number, issue.title): issue for issue in issues}
    return IssueExport(list(distinct.values()), sha256(text.encode()))


def _state(issue: Issue) -> IssueState:
    if issue.state.lower() == "open":
        return "open"
    reason = issue.state_reason or "completed"
    return "completed" if reason.lower() == "completed" else "not_planned"


def mentions(issues: list[Issue], ids: list[str]) -> dict[str, list[IssueMention]]:
    """By id in capitals. A title may spell an id in any case; in a body, `t1` is more often a variable."""
    spellings = set(ids)
    found = defaultdict(list)
    for issue in issues:
        body = issue.body or ""
        in_title = {name.upper() for name in _ANY_ID.findall(issue.title)}
        in_body = {name.upper() for name in _ANY_ID.findall(body) if name in spellings}
        delivered = {(after_verb or alone).upper() for after_verb, alone in _DELIVERS.findall(body)}
        for name in in_title | in_body:
            in_passing = name not in in_title and name not in delivered
            found[name].append(
                IssueMention(
                    number=issue.number, title=issue.title, state=_state(issue), in_passing=in_passing
                )
            )
    return found
