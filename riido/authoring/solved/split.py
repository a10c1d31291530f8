"""Divide solved work into a contract (the tests and their data) and a reference (the rest)."""

import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from posixpath import dirname, join
from typing import Literal, NamedTuple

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
    if "testdata" in parts[:-1]:
        return "test"
    if name in ("go.mod", "go.sum") or parts[0] == "vendor":
        return "module"
    if name.endswith((".go", ".s")):
        if any(part[0] in "._" for part in parts):
            return "other"
        return "test" if name.endswith("_test.go") else "source"
    is_tooling = any(part[0] == "." for part in parts) or parts[-1] in ("go.mod", "go.sum", "go.work")
    return "other" if is_tooling or _PROSE.search(name) else "data"


def _embedded_patterns(tree: Tree) -> list[str]:
    return [
        join(dirname(name), word.strip('`"').removeprefix("all:"))
        for name in tree
        if role(name) == "source" and b"//go:embed" in tree[name]
        for line in re.findall(r"(?m)^\s*//go:embed (.*)", tree[name].decode(errors="replace"))
        for word in re.findall(r'"[^"]*"|`[^`]*`|\S+', line)
    ]


def changed(before: Tree, after: Tree) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def split(before: Tree, after: Tree, tests: Collection[str] = ()) -> Split:
    """`tests` names files that belong to the contract, whatever they look like."""
    nested = tuple(name.removesuffix("go.mod") for name in after if name.endswith("/go.mod"))
    names = changed(before, after)
    embedded = _embedded_patterns(after) if any(not name.endswith(".go") for name in names) else []
    contract, reference = {}, {}
    for name in names:
        kind = role(name)
        if kind == "module" or (name.startswith(nested) and kind != "test"):
            continue
        is_embedded = any(fnmatchcase(name, each) or fnmatchcase(name, f"{each}/*") for each in embedded)
        if is_embedded and kind != "test" and not name.endswith(".go") and not _TEST_FOLDER.search(name):
            kind = "source"
        if kind == "source" and name not in tests:
            reference[name] = after.get(name)
        elif kind == "other" or (name.startswith(nested) and "testdata/" not in name):
            continue
        elif name in after:
            contract[name] = after[name]
        elif name.endswith(".go") and "testdata/" not in name:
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
        if name.endswith(".go") and role(name) != "other" and "testdata/" not in name
        if not re.search(rb"(?m)^//(go:build| ?\+build) ignore\b", content[:4096])
    }
    found = set()
    for name in names:
        folder = dirname(name)
        while folder and folder not in packages and not (name.endswith(".go") and role(name) == "source"):
            folder = dirname(folder)
        found.add(folder)
    return [f"./{folder}".rstrip("/") for folder in sorted(found & packages)]
