"""Divide a history into changes: merged pull requests, and commits that belong to none. No I/O."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from riido.authoring import limits
from riido.authoring.mining import messages
from riido.authoring.mining.branches import Branches, Line
from riido.authoring.mining.export import Export
from riido.authoring.mining.rebased import KnownRequest
from riido.authoring.solved.history import Commit
from riido.authoring.solved.provenance import hosted_address

_FAR_BELOW = 10


class Change(NamedTuple):
    """What one task is made from."""

    # The merge, or the last of its commits.
    commit: Commit
    # The commit that it starts from. A first commit has none.
    base: str | None
    # Its other commits, oldest first.
    inner: Sequence[Commit] = ()
    pull_request: int | None = None
    # For one side of an octopus merge: the parents before it. It starts where it parts from those.
    beside: Sequence[str] = ()

    @property
    def id(self) -> str:
        return self.commit.id

    @property
    def is_request(self) -> bool:
        return bool(self.inner) or self.pull_request is not None

    @property
    def starts_at_parent(self) -> bool:
        return [self.base] == self.commit.parents[:1]


class PassedOver(NamedTuple):
    """Why a commit is no change of its own."""

    reason: str
    detail: str
    # The commit that stands for its pull request.
    part_of: str | None = None


class _Brought(NamedTuple):
    """What a merge brings in."""

    commits: int
    # Requests with a number, and with those the merged branches that have none.
    numbered: int
    requests: int
    # Commits that are no merge, and lie in no numbered one.
    plain: int
    has_first_commit: bool


def _part_of(commit: Commit, number: int | None) -> PassedOver:
    request = f"pull request {number}" if number else "a branch"
    return PassedOver("in_pull_request", f"it is part of {request}, merged as {commit.id[:12]}", commit.id)


class Division:
    """Each commit ends up as a change or in `passed_over`."""

    def __init__(self, commits: Sequence[Commit], known: Mapping[str, KnownRequest], export: Export) -> None:
        self._branches = Branches(commits)
        self._known = known
        self._export = export
        self._position = {commit.id: position for position, commit in enumerate(commits)}
        self._numbers = {commit.id: self._number(commit) for commit in commits}
        self._on_mainline = {self._numbers[each.id] for line in self._branches.mainlines for each in line}
        self._brought: dict[str, _Brought] = {}
        for merge in self._branches.merges:
            self._brought[merge.id] = self._count(merge)
        self.changes: list[Change] = []
        self.passed_over: dict[str, PassedOver] = {}
        # Each line comes with the pull request that its plain commits are part of, if there is one.
        self._pending: list[tuple[Line, PassedOver | None]] = []
        self._pending += [(line, None) for line in self._branches.mainlines]
        while self._pending:
            self._divide(*self._pending.pop())
        self.changes.sort(key=lambda change: self._position[change.id])

    def _number(self, commit: Commit) -> int | None:
        number = messages.request_number(commit.message)
        if number and not (messages.may_mean_issue(commit.message) and self._export.is_issue(number)):
            return number
        if commit.id in self._known and not self._is_catching_up(commit):
            return self._known[commit.id].number
        return None

    def _is_catching_up(self, commit: Commit) -> bool:
        """Whether it merges a lasting branch. `main` of a contributor's fork is none."""
        branch = messages.merged_branch(commit.message)
        if not (branch and branch.is_lasting):
            return False
        home, address = self._export.home, hosted_address(branch.address)
        return not (address and home.is_certain) or home.holds(address.lower())

    def _nested_number(self, commit: Commit, merge: str) -> int | None:
        """That of a request which was merged into the branch of another. `merge` is the other's id.

        It is not one that only a mirror shows, which the other took over. Nor is it one of a fork, whose
        numbers start anew: those are on the mainline too, or far below the other's.
        """
        number = self._numbers[commit.id]
        if not number or number in self._on_mainline or not messages.request_number(commit.message):
            return None
        return number if number * _FAR_BELOW >= (self._numbers[merge] or 0) else None

    def _stands_alone(self, commit: Commit, around: PassedOver) -> bool:
        return around.part_of is not None and self._nested_number(commit, around.part_of) is not None

    def _count(self, merge: Commit) -> _Brought:
        commits = numbered = requests = plain = 0
        has_first_commit = False
        numbers = set()
        for commit in (each for side in self._branches.sides(merge) for each in side):
            brought = self._brought.get(commit.id)
            commits += 1 + (brought.commits if brought else 0)
            has_first_commit |= brought.has_first_commit if brought else not commit.parents
            if brought and not brought.commits:
                continue
            if number := self._nested_number(commit, merge.id):
                numbers.add(number)
            elif brought:
                numbered += brought.numbered
                requests += brought.requests if self._is_catching_up(commit) else max(1, brought.requests)
                plain += brought.plain
            if not brought:
                plain += 1
        return _Brought(commits, numbered + len(numbers), requests + len(numbers), plain, has_first_commit)

    def _why_not_one_request(self, merge: Commit) -> str | None:
        brought, number = self._brought[merge.id], self._numbers[merge.id]
        requests = brought.numbered if number else brought.requests
        if not brought.commits:
            return "it brings in no commit"
        if brought.has_first_commit:
            return "it joins another history"
        if brought.commits > limits.COMMITS_OF_REQUEST.most:
            return f"it brings in more than {limits.COMMITS_OF_REQUEST.shown}"
        if len(self._branches.sides(merge)) > 1:
            return "it merges several branches"
        if requests > 1 or (requests and not brought.plain):
            return "it brings in other pull requests"
        if number is None and self._is_catching_up(merge):
            return "it merges a lasting branch"
        return None

    def _keep(self, change: Change) -> None:
        inner = sorted(change.inner, key=lambda commit: -self._position[commit.id])
        self.changes.append(change._replace(inner=inner))
        for commit in inner:
            self.passed_over[commit.id] = _part_of(change.commit, change.pull_request)

    def _divide_octopus(self, merge: Commit, around: PassedOver | None) -> None:
        for side in self._branches.sides(merge):
            last, *others = commits = list(self._branches.within([side]))
            is_one_topic = len(commits) <= limits.COMMITS_OF_REQUEST.most and all(
                commit.parents and not self._numbers[commit.id] for commit in commits
            )
            if is_one_topic and not around:
                beside = merge.parents[: merge.parents.index(last.id)]
                self._keep(Change(last, side[-1].parents[0], others, beside=beside))
            else:
                self._pending.append((side, around))

    def _divide_merge(self, merge: Commit, around: PassedOver | None) -> None:
        sides, number = self._branches.sides(merge), self._numbers[merge.id]
        why = self._why_not_one_request(merge)
        if around and not (sides and self._stands_alone(merge, around)):
            self.passed_over[merge.id] = around
            self._pending += [(side, around) for side in sides]
        elif why is None:
            self._keep(Change(merge, merge.parents[0], list(self._branches.within(sides)), number))
        elif len(sides) > 1:
            self.passed_over[merge.id] = PassedOver("merge", f"{why}; each is tried by itself")
            self._divide_octopus(merge, around)
        else:
            detail = f"{why}; those commits are mined as a history of their own" if sides else why
            self.passed_over[merge.id] = PassedOver("merge", detail)
            brought = self._brought[merge.id]
            is_small = brought.commits <= limits.COMMITS_OF_REQUEST.most and not brought.has_first_commit
            if number and is_small:
                around = _part_of(merge, number)
            self._pending += [(side, around) for side in sides]

    def _series_at(self, line: Line, start: int) -> Line:
        """The commit there, with those before it that the same pull request was rebased into."""
        last = line[start]
        number, known = self._numbers[last.id], self._known.get(last.id)
        is_listed = known is not None and known.has_at(0, last)
        series = [last]
        for commit in line[start + 1 : start + limits.COMMITS_OF_REQUEST.most] if number else ():
            own = self._numbers[commit.id]
            is_listed = is_listed and not own and known is not None and known.has_at(len(series), commit)
            if len(commit.parents) != 1 or not (own == number or is_listed):
                break
            series.append(commit)
        return series

    def _divide(self, line: Line, around: PassedOver | None) -> None:
        start = 0
        while start < len(line):
            commit, taken = line[start], 1
            if len(commit.parents) > 1:
                self._divide_merge(commit, around)
            elif around and not self._stands_alone(commit, around):
                self.passed_over[commit.id] = around
            else:
                series = self._series_at(line, start)
                base = next(iter(series[-1].parents), None)
                self._keep(Change(commit, base, series[1:], self._numbers[commit.id]))
                taken = len(series)
            start += taken

    def whole(self, commit: Commit) -> Change:
        """The change that ends at the newest commit. A merge is one change here, whatever it brings in."""
        if len(commit.parents) < 2:
            return self.changes[0]
        inner = self._branches.within(self._branches.sides(commit))
        oldest_first = sorted(inner, key=lambda each: -self._position[each.id])
        return Change(commit, commit.parents[0], oldest_first, self._numbers[commit.id])
