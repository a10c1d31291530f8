"""Divide solved work into a contract (the tests and their data) and a reference (the rest)."""

import re
from collections.abc import Collection, Mapping
from functools import cache as remembered
from posixpath import dirname
from typing import Literal, NamedTuple

from riido.golang import layout
from riido.golang.facts import embeds
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain

Tree = Mapping[str, bytes]
Role = Literal["source", "test", "data", "module", "other"]

# A contract can replace an original test file, but not delete it.
_REMOVED = b"//go:build ignore\n\npackage removed\n"
_PROSE = re.compile(
    r"(?i)(^|/)(readme|licen[cs]e|copying|change|authors|contribut|notice|makefile)[^/]*$|\.md$"
)
_TEST_FOLDER = re.compile(r"(^|/)(tests?|fixtures?|golden)/")


class Split(NamedTuple):
    contract: dict[str, bytes]
    # None stands for a deleted file.
    reference: dict[str, bytes | None]


def role(name: str) -> Role:
    """What a file is to the go command, as far as its name tells."""
    parts = name.split("/")
    if layout.is_testdata(name):
        return "test"
    if name in ("go.mod", "go.sum") or layout.is_vendored(name):
        return "module"
    if name.endswith((".go", ".s")):
        if layout.is_ignored(name) or layout.is_in_ignored_folder(name):
            return "other"
        return "test" if layout.is_test_file(name) else "source"
    is_tooling = any(part[0] == "." for part in parts) or parts[-1] in ("go.mod", "go.sum", "go.work")
    return "other" if is_tooling or _PROSE.search(name) else "data"


def _embedded(toolchain: Toolchain, tree: Tree, names: Collection[str]) -> set[str]:
    """Those of the files that the tree's own code, and not only its tests, embeds."""

    @remembered
    def patterns_in(folder: str) -> list[str]:
        beside = [name for name in tree if name.endswith(".go") and layout.folder_of(name) == folder]
        sources = [name for name in beside if role(name) == "source"]
        return embeds.find_patterns(Toolbox(toolchain), tree, sources)

    return {name for name in names if embeds.is_embedded(name, patterns_in)}


def changed(before: Tree, after: Tree) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def split(toolchain: Toolchain, before: Tree, after: Tree, tests: Collection[str] = ()) -> Split:
    """`tests` names files that belong to the contract, whatever they look like."""
    names = changed(before, after)
    embedded = _embedded(toolchain, after, [name for name in names if not name.endswith(".go")])
    contract, reference = {}, {}
    for name in names:
        kind = role(name)
        is_nested = layout.is_in_nested_module(after, name)
        if kind == "module" or (is_nested and kind != "test"):
            continue
        if name in embedded and kind != "test" and not _TEST_FOLDER.search(name):
            kind = "source"
        if kind == "source" and name not in tests:
            reference[name] = after.get(name)
        elif kind == "other" or (is_nested and not layout.is_testdata(name)):
            continue
        elif name in after:
            contract[name] = after[name]
        elif layout.is_code(name):
            contract[name] = _REMOVED
    return Split(contract, reference)


def applied(tree: Tree, changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    return {name: content for name, content in {**tree, **changes}.items() if content is not None}


def escaped(path: str) -> str:
    """A gitignore pattern's text for this very path."""
    return re.sub(r"[\\*?\[]| $", r"\\\g<0>", path)


def mutable_patterns(names: Collection[str]) -> list[str]:
    """Any Go file beside those that the reference changes, so that the scope is no map of the solution."""
    folders = {f"/{escaped(dirname(name))}/*.go".replace("//", "/") for name in names if name.endswith(".go")}
    return sorted(folders | {f"/{escaped(name)}" for name in names if not name.endswith(".go")})


def touched_packages(names: Collection[str], tree: Tree) -> list[str]:
    """The packages of `tree` that hold these files, or hold the folder that does."""
    packages = {
        dirname(name)
        for name, content in tree.items()
        if layout.is_code(name) and role(name) != "other" and not layout.opts_out(content)
    }
    found = set()
    for name in names:
        folder = dirname(name)
        while folder and folder not in packages and not (name.endswith(".go") and role(name) == "source"):
            folder = dirname(folder)
        found.add(folder)
    return [f"./{folder}".rstrip("/") for folder in sorted(found & packages)]
