"""Guess a module's path and its dependencies from its imports.

A search of the text finds the imports, with the comment that gives a package's own path. It only
proposes a go.mod: the go command then decides whether that serves.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from riido.authoring.solved.roles import role
from riido.authoring.solved.scope import folder_of_package
from riido.authoring.solved.trees import Tree
from riido.golang import layout

_IMPORTS = re.compile(rb'(?m)^import\s*(?:\([^)]*\)|[\w.]*\s*"[^"]*")|^package \w+ // import "[^"]*"')
# Only the path of a package outside Go's library has a dot in its first part.
_HOSTED = re.compile(rb'(?m)(?:^|import|;)[ \t(]*[\w.]*[ \t]*"([\w-]+\.[\w.-]+/[\w./~-]+)"')
_PACKAGE_CLAUSE = re.compile(rb"(?m)^package (\w+)")


def without_major_version(module: str) -> str:
    return re.sub(r"/v\d+$", "", module)


def folder_in(module: str, path: str) -> str | None:
    """The module's folder that an import path names. None if the path lies outside the module."""
    if path == module:
        return ""
    if path.startswith(f"{module}/"):
        return path.removeprefix(f"{module}/")
    return None


def by_folder(tree: Tree) -> dict[str, set[str]]:
    """What each folder imports from outside Go's library."""
    found: dict[str, set[str]] = {}
    for name, source in tree.items():
        if layout.is_code(name) and role(name) in ("source", "test"):
            statements = b"\n".join(_IMPORTS.findall(source))
            paths = found.setdefault(layout.folder_of(name), set())
            paths.update(path.decode() for path in _HOSTED.findall(statements))
    return found


def _root_package_names(tree: Tree) -> set[str]:
    names: set[str] = set()
    for name, source in tree.items():
        if "/" not in name and name.endswith(".go"):
            names.update(package.decode() for package in _PACKAGE_CLAUSE.findall(source))
    return names


def _possible_modules(path: str, folders: Sequence[str]) -> list[str]:
    """What the module's path would be, if this import named one of its folders."""
    modules = []
    for folder in folders:
        if not folder:
            modules.append(path)
        elif path.endswith(f"/{folder}"):
            modules.append(path.removesuffix(f"/{folder}"))
    return modules


def own_path(tree: Tree, known_path: str) -> str:
    """The path under which the code imports itself most often, also if the project has moved since."""
    known_path = without_major_version(known_path)
    own_names = {posixpath.basename(known_path), *_root_package_names(tree)}
    imports = by_folder(tree)
    folders = sorted(imports)
    votes: Counter[str] = Counter()
    for paths in imports.values():
        for path in sorted(paths):
            for module in _possible_modules(path, folders):
                # The name of gopkg.in/yaml.v2 is yaml.
                name = posixpath.basename(module).partition(".")[0]
                if name in own_names:
                    votes[module] += 1
    return max(votes, key=lambda module: votes[module], default=known_path)


def third_party(tree: Tree, module: str, packages: Sequence[str] | None) -> set[str]:
    """What these packages, or else all, import from other modules: directly, or through the module's own."""
    unvisited = by_folder(tree)
    pending = list(unvisited)
    if packages:
        pending = [folder_of_package(package) for package in packages]
    found = set()
    while pending:
        for path in unvisited.pop(pending.pop(), ()):
            folder = folder_in(module, path)
            if folder is None:
                found.add(path)
            else:
                pending.append(folder)
    return found
