"""A history as lines of first parents, and the lines that each merge brings in."""

from collections.abc import Iterator, Sequence

from riido.authoring.solved.history import Commit

# Commits that follow each other as first parents, newest first.
Line = list[Commit]


class Branches:
    """Each commit is on exactly one line. A side belongs to the oldest merge that reaches it."""

    def __init__(self, commits: Sequence[Commit]) -> None:
        """`commits` come newest first, with no parent before its child."""
        self._unclaimed = {commit.id: commit for commit in commits}
        self._sides: dict[str, list[Line]] = {}
        self.mainlines: list[Line] = []
        # Each comes after the merges on its sides.
        self.merges: list[Commit] = []
        for commit in commits:
            if line := self._claim(commit.id):
                self.mainlines.append(line)
                self._claim_sides(line)
        self.merges.reverse()

    def _claim(self, name: str) -> Line:
        line = []
        while commit := self._unclaimed.pop(name, None):
            line.append(commit)
            name = commit.parents[0] if commit.parents else ""
        return line

    def _claim_sides(self, mainline: Line) -> None:
        """Oldest first and depth first, so what a back-merge reaches is claimed before it."""

        def pending_on(line: Line) -> list[tuple[Commit, str]]:
            return [(commit, parent) for commit in line for parent in reversed(commit.parents[1:])]

        pending = pending_on(mainline)
        while pending:
            merge, parent = pending.pop()
            if merge.id not in self._sides:
                self._sides[merge.id] = []
                self.merges.append(merge)
            if side := self._claim(parent):
                self._sides[merge.id].append(side)
                pending += pending_on(side)

    def sides(self, commit: Commit) -> list[Line]:
        """A back-merge has none, since the line that it merges had those commits first."""
        return self._sides.get(commit.id, [])

    def within(self, lines: Sequence[Line]) -> Iterator[Commit]:
        """The commits on these lines, and all that their merges bring in."""
        pending = list(lines)
        while pending:
            for commit in pending.pop():
                yield commit
                pending += self.sides(commit)
