"""Which issues name which items, from the JSON of `gh issue list`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import field_validator
from pydantic.alias_generators import to_camel

from riido.adopt import limits
from riido.adopt.plan.markdown import ID
from riido.adopt.proposal import Mention
from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord

COMMAND = "gh issue list --state all --limit 1000 --json number,title,body,state,stateReason"
_ANY_ID = re.compile(rf"(?<![\w-])(?i:{ID})(?!_)")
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


class Export(NamedTuple):
    issues: list[Issue]
    digest: str | None


def read(path: Path) -> Export:
    text = files.read_text(path, limits.ISSUES)
    try:
        issues = records.decode(text, list[Issue], path)
    except Refusal as error:
        raise Refusal(error.code, error.message, f"Write it with `{COMMAND}`.") from error
    # Two exports joined together hold some issues twice.
    distinct = {(issue.number, issue.title): issue for issue in issues}
    return Export(list(distinct.values()), sha256(text.encode()))


def _state(issue: Issue) -> Literal["open", "completed", "not_planned"]:
    if issue.state.lower() == "open":
        return "open"
    return "completed" if (issue.state_reason or "completed").lower() == "completed" else "not_planned"


def mentions(issues: list[Issue], ids: list[str]) -> dict[str, list[Mention]]:
    """By id in capitals. A title may spell an id in any case; in a body, `t1` is more often a variable."""
    found, spellings = defaultdict(list), set(ids)
    for issue in issues:
        body = issue.body or ""
        titled = {name.upper() for name in _ANY_ID.findall(issue.title)}
        in_body = {name.upper() for name in _ANY_ID.findall(body) if name in spellings}
        delivered = titled | {"".join(names).upper() for names in _DELIVERS.findall(body)}
        for name in titled | in_body:
            found[name].append(
                Mention(
                    number=issue.number,
                    title=issue.title,
                    state=_state(issue),
                    in_passing=name not in delivered,
                )
            )
    return found
