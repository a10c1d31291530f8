"""A module's files, by their names from its root."""

from collections.abc import Mapping

Tree = Mapping[str, bytes]


def changed(before: Tree, after: Tree) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def applied(tree: Tree, changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    """None stands for a deleted file."""
    merged = {**tree, **changes}
    return {name: content for name, content in merged.items() if content is not None}


def below(tree: Tree, folder: str) -> dict[str, bytes]:
    """The files in and below a folder, named from it."""
    prefix = f"{folder}/" if folder else ""
    return {name.removeprefix(prefix): content for name, content in tree.items() if name.startswith(prefix)}
