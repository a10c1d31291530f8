"""The keys `mutable` and `packages` of a task, from the files that its solution changes."""

import re
from collections.abc import Collection, Container

from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout


def exact_pattern(path: str) -> str:
    """The gitignore pattern that matches this very path."""
    return "/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", path)


def _mutable_pattern(name: str) -> str:
    if not name.endswith(".go"):
        return exact_pattern(name)
    folder = layout.folder_of(name)
    return f"{exact_pattern(folder)}/*.go" if folder else "/*.go"


def mutable_patterns(names: Collection[str]) -> list[str]:
    """Any Go file beside those that the reference changes, so that the scope is no map of the solution."""
    return sorted({_mutable_pattern(name) for name in names})


def _package_folders(tree: Tree) -> set[str]:
    folders = set()
    for name, content in tree.items():
        if layout.is_code(name) and role(name) != "other" and not layout.opts_out(content):
            folders.add(layout.folder_of(name))
    return folders


def _owning_folder(name: str, packages: Container[str]) -> str:
    """Go source belongs to its own folder, and any other file to the nearest package above it."""
    if name.endswith(".go") and role(name) == "source":
        return layout.folder_of(name)
    for folder in layout.folders_above(name):
        if folder in packages:
            return folder
    return ""


def touched_packages(names: Collection[str], tree: Tree) -> list[str]:
    """The packages of `tree` that these files belong to, as the go command takes them."""
    packages = _package_folders(tree)
    folders = {_owning_folder(name, packages) for name in names}
    return [f"./{folder}" if folder else "." for folder in sorted(folders & packages)]
