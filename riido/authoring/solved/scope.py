"""The keys `mutable` and `packages` of a task, from the files that its solution changes."""

import re
from collections.abc import Collection, Container
from posixpath import join

from riido.authoring.solved import modules
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout


def exact_pattern(path: str) -> str:
    """The gitignore pattern that matches this very path."""
    return "/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", path)


def _module_patterns(folder: str, tree: Container[str]) -> list[str]:
    """Naming these literally lets a candidate change requirements, and vendor/ with them."""
    is_workspace_alone = join(folder, "go.mod") not in tree and join(folder, "go.work") in tree
    names = ["go.work"] if is_workspace_alone else ["go.mod", "go.sum"]
    return [exact_pattern(join(folder, name)) for name in names]


def _mutable_patterns(name: str, tree: Container[str]) -> list[str]:
    folder = layout.folder_of(name)
    vendoring = modules.vendoring(name, tree)
    if vendoring == "" and "go.mod" not in tree and "go.work" not in tree:
        # Code from before modules keeps its dependencies as it does its own source.
        return ["/vendor/"]
    if vendoring is not None:
        return _module_patterns(vendoring, tree)
    if name.rpartition("/")[2] in ("go.mod", "go.sum"):
        return _module_patterns(folder, tree)
    if name.endswith((".go", *layout.OTHER_SOURCES)):
        start = exact_pattern(folder) if folder else ""
        return [f"{start}/*.go", f"{start}/*.{name.rpartition('.')[2]}"]
    return [exact_pattern(name)]


def mutable_patterns(names: Collection[str], tree: Container[str] = ("go.mod",)) -> list[str]:
    """Any source file beside those that the reference changes, so that the scope is no map of the fix."""
    return sorted({pattern for name in names for pattern in _mutable_patterns(name, tree)})


def folder_of_package(package: str) -> str:
    """`a/b` for `./a/b`, and the root's empty name for `.`."""
    return package.removeprefix(".").lstrip("/")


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
    own = (name for name in names if role(name) != "module" and modules.vendoring(name, tree) is None)
    folders = {_owning_folder(name, packages) for name in own}
    return [f"./{folder}" if folder else "." for folder in sorted(folders & packages)]
