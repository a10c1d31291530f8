"""An export of issues and pull requests, and which issues a change closes."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field
from pydantic.alias_generators import to_camel

from riido.adopt.plan import issues
from riido.authoring.mining import messages
from riido.authoring.mining.messages import Reference
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord

_URL = re.compile(r"https?://(?:www\.)?(.+?)(?:/-)?/(issues|pull|pulls|merge_requests)/[0-9]+/?")


class _Link(ForeignRecord):
    number: int
    url: str | None = None


class _ListedCommit(ForeignRecord, alias_generator=to_camel):
    oid: str = ""
    message_headline: str = ""


class Entry(issues.Issue):
    """An issue or a pull request, with the keys that `gh issue list` and `gh pr list` can add."""

    url: str | None = None
    created_at: datetime | None = None
    closed_by_pull_requests_references: list[_Link] | None = None
    closing_issues_references: list[_Link] | None = None
    merge_commit: _ListedCommit | None = None
    # GitHub's REST API gives their count.
    commits: list[_ListedCommit] | int | None = None
    # That API lists pull requests among the issues, and marks them with this key.
    pull_request: dict[str, Any] | None = Field(default=None, alias="pull_request")
    html_url: str | None = Field(default=None, alias="html_url")

    @property
    def repository(self) -> str:
        return _repository_at(self.html_url or self.url)

    @property
    def is_pull_request(self) -> bool:
        if found := _URL.fullmatch(self.html_url or self.url or ""):
            return found[2] != "issues" or self.pull_request is not None
        own_keys = {"pull_request", "merge_commit", "commits", "closing_issues_references"}
        return self.state.lower() == "merged" or any(getattr(self, key) is not None for key in own_keys)

    @property
    def subjects(self) -> list[str]:
        """Those of a pull request's commits, newest first."""
        listed = self.commits if isinstance(self.commits, list) else []
        return [commit.message_headline for commit in reversed(listed)]


def _repository_at(url: str | None) -> str:
    found = _URL.fullmatch(url or "")
    return found[1].lower() if found else ""


def _last_part(address: str) -> str:
    return address.rpartition("/")[2]


def _is_one_of(repository: str, addresses: Iterable[str]) -> bool:
    return any(f"/{address}".endswith(f"/{repository}") for address in addresses)


class Home(NamedTuple):
    """The names of the mined repository, each as `host/owner/name` in small letters."""

    addresses: frozenset[str]
    # Without a remote, its name is only a guess from the module's path.
    is_certain: bool

    def holds(self, repository: str) -> bool:
        return not repository or _is_one_of(repository, self.addresses)

    def with_exported(self, exported: Collection[str]) -> "Home":
        """A clone may be of a fork, so the export's one repository is this one unless its name differs."""
        if any(map(self.holds, exported)):
            return self
        names = set(map(_last_part, self.addresses))
        found = [address for address in exported if _last_part(address) in names]
        if not found and not self.is_certain:
            found = list(exported)
        return self._replace(addresses=self.addresses | {*found}) if len(found) == 1 else self


class Closed(NamedTuple):
    issues: list[Entry]
    # Those that the change closes, and that the export lacks.
    missing: list[Reference]


class Export:
    def __init__(self, entries: Sequence[Entry] | None, home: Home) -> None:
        """With None the user gave no export, so no issue is missed."""
        self._is_given = entries is not None
        entries = entries or ()
        self._repositories = {entry.repository for entry in entries} - {""}
        self.home = home.with_exported(self._repositories)
        # GitLab numbers issues and requests apart, so one number can be in both.
        self._issues: dict[Reference, Entry] = {}
        self.pull_requests: dict[int, Entry] = {}
        self._closed_by: dict[int, list[Reference]] = {}
        for entry in entries:
            self._add(entry)

    def _add(self, entry: Entry) -> None:
        if entry.number is None:
            return
        reference = self._resolved(Reference(entry.number, entry.repository))
        if entry.is_pull_request:
            if not reference.repository:
                self.pull_requests[entry.number] = entry
            return
        self._issues[reference] = entry
        for link in entry.closed_by_pull_requests_references or ():
            if self.home.holds(_repository_at(link.url) or entry.repository):
                self._closed_by.setdefault(link.number, []).append(reference)

    def _resolved(self, reference: Reference) -> Reference:
        """The one form of a reference: with no repository for this one, and else as the export has it."""
        if self.home.holds(reference.repository):
            return Reference(reference.number)
        known = (each for each in sorted(self._repositories) if _is_one_of(reference.repository, [each]))
        return reference._replace(repository=next(known, reference.repository))

    def is_issue(self, number: int) -> bool:
        return Reference(number) in self._issues and number not in self.pull_requests

    def _linked(self, number: int) -> list[Reference]:
        found = list(self._closed_by.get(number, ()))
        if request := self.pull_requests.get(number):
            for link in request.closing_issues_references or ():
                found.append(Reference(link.number, _repository_at(link.url)))
            found += messages.closed_issues(request.body or "")
        return found

    def closed_by(self, number: int | None, texts: Iterable[str], merged_at: int) -> Closed:
        """For a change with these messages, which is the pull request of that number if there is one."""
        closed = Closed([], [])
        if not self._is_given:
            return closed
        linked = [self._resolved(each) for each in self._linked(number)] if number else []
        named = [self._resolved(each) for text in texts for each in messages.closed_issues(text)]
        for reference in dict.fromkeys([*linked, *named]):
            issue = self._issues.get(reference)
            if issue is None:
                is_request = reference.number == number or reference.number in self.pull_requests
                if reference.repository or not is_request:
                    closed.missing.append(reference)
            elif reference not in linked and issue.created_at and issue.created_at.timestamp() > merged_at:
                # A fork inherits commits whose numbers belong to the first repository.
                closed.missing.append(reference)
            else:
                closed.issues.append(issue)
        return closed

    def name_of(self, issue: Entry) -> str:
        """The bare number for one of this repository."""
        return str(self._resolved(Reference(issue.number or 0, issue.repository))).removeprefix("#")


def read(paths: Sequence[Path]) -> list[Entry] | None:
    if not paths:
        return None
    entries: list[Entry] = []
    for path in paths:
        found = issues.read_as(path, list[Entry])
        if found and all(entry.number is None for entry in found):
            remedy = "Add `number` to the keys after `--json`."
            raise Refusal("invalid_file", f"no issue in {path} has a number", remedy)
        entries += found
    return entries
