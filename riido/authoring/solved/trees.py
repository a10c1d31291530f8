"""A source's files, by their names from its root."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from riido.core import git, special_files
from riido.core.special_files import NONE, SpecialFiles, is_at_or_below
from riido.patch import apply
from riido.patch.modes import modes_of

Tree = Mapping[str, bytes]


class Snapshot(NamedTuple):
    """A tree with its links and executable bits."""

    files: Tree
    special: SpecialFiles = NONE

    @classmethod
    def of_commit(cls, repository: Path, commit: str, folder: str = "") -> "Snapshot":
        return cls(
            git.read_tree(repository, commit, folder), special_files.of_commit(repository, commit, folder)
        )

    def only(self, is_wanted: Callable[[str], bool]) -> "Snapshot":
        files = {name: content for name, content in self.files.items() if is_wanted(name)}
        return Snapshot(files, self.special.only(is_wanted))

    def patched(self, patch: bytes) -> "Snapshot":
        files = apply.apply(self.files, patch)
        modes = modes_of(self.files, patch, self.special.executables)
        links = {name: target for name, target in self.special.links.items() if name not in files}
        return Snapshot(
            files, special_files.confined(links | modes.links, modes.executables & files.keys(), {})
        )

    def with_folder(self, folder: str, inner: "Snapshot") -> "Snapshot":
        """The same, with another tree in the place of one folder."""
        outer = self.only(lambda name: not is_at_or_below(name, [folder]))
        files = {f"{folder}/{name}": content for name, content in inner.files.items()}
        links = {f"{folder}/{name}": target for name, target in inner.special.links.items()}
        executables = [f"{folder}/{name}" for name in inner.special.executables]
        special = special_files.confined(
            self.special.links | links, [*outer.special.executables, *executables], {}
        )
        return Snapshot({**outer.files, **files}, special)


def changed_links(before: Snapshot, after: Snapshot) -> list[str]:
    """Those that are new, or have a new target."""
    return [name for name, target in after.special.links.items() if before.special.links.get(name) != target]


def changed(before: Tree, after: Tree) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def applied(tree: Tree, changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    """None stands for a deleted file."""
    merged = {**tree, **changes}
    return {name: content for name, content in merged.items() if content is not None}
