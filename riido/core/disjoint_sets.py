"""Union-find: sets that can be joined."""

from typing import Generic, TypeVar

T = TypeVar("T", int, str)


class DisjointSets(Generic[T]):
    """Each member starts in a set of its own. The lowest of a set, its leader, stands for it."""

    def __init__(self) -> None:
        self._parents: dict[T, T] = {}

    def leader(self, member: T) -> T:
        while (parent := self._parents.setdefault(member, member)) != member:
            # Skipping a step keeps later searches short.
            self._parents[member] = self._parents[parent]
            member = parent
        return member

    def join(self, one: T, other: T) -> None:
        lower, higher = sorted([self.leader(one), self.leader(other)])
        self._parents[higher] = lower
