"""Tell when a change to a package cannot reach a test binary that links the package.

The changed files must do nothing at start-up and add no behaviour to another file's types, before
and after. Then they act only through their names. If no other file of the binary holds one of
those names, even in a comment, the binary behaves as the one built from the unchanged module.
"""

import re
from collections.abc import Callable, Collection, Iterable

from riido.golang.facts import FileFacts
from riido.golang.plan import Binary, Plan

# Importing these registers nothing anywhere.
_QUIET = {
    "bufio",
    "container/heap",
    "container/list",
    "encoding/binary",
    "encoding/hex",
    "maps",
    "math/big",
    "regexp",
    "sort",
}
_DOT_IMPORT = re.compile(rb'[\s(;]\.\s*["`]')


def inert_names(
    before: FileFacts | None, after: FileFacts | None, harmless: Collection[str]
) -> set[str] | None:
    """The names through which a changed file acts, or None. Every binary imports `harmless` anyway."""
    versions = [file for file in (before, after) if file]
    old, new = ({each.path for each in file.imports} if file else set() for file in (before, after))
    if not (old ^ new) <= {*harmless, *_QUIET} or len({file.package for file in versions}) > 1:
        return None
    names = set()
    for file in versions:
        types = {each.name for each in file.declarations if each.kind == "type"}
        for each in file.declarations:
            if not each.inert or (each.kind == "method" and each.receiver not in types):
                return None
        if file.errors or file.directives:
            return None
        names |= {each.name for each in file.declarations if each.kind != "method"}
    return names - {"_"}


def _any_of(names: Iterable[str]) -> re.Pattern[bytes]:
    return re.compile(rb"(?<!\w)(?:%s)(?!\w)" % b"|".join([b"(?!)", *(name.encode() for name in names)]))


def unreached(
    plan: Plan,
    linking: Collection[str],
    changed: Collection[str],
    names: Collection[str],
    read: Callable[[str], bytes | None],
) -> list[Binary]:
    """The binaries that make no use of the `changed` files' `names`. Only the units `linking` them can."""
    folders = {name.rpartition("/")[0] for name in changed}
    every, exported = _any_of(names), _any_of(name for name in names if not name[0].islower())

    def holds_a_name(file: str) -> bool:
        # A file from outside the module is not at hand. With a dot import, a new name can clash.
        if (text := read(file)) is None or _DOT_IMPORT.search(text):
            return True
        sees_all = file.rpartition("/")[0] in folders or b"go:linkname" in text
        return bool((every if sees_all else exported).search(text))

    users: set[str] = set()
    for identifier in linking:
        unit = plan.units[identifier]
        sources = unit.inputs[: len(unit.files)]
        embeds_a_change = any(name in changed for name in unit.inputs[len(sources) :])
        if (
            unit.assembly
            or embeds_a_change
            or any(holds_a_name(name) for name in sources if name not in changed)
        ):
            users.add(identifier)
    return [binary for binary in plan.binaries if users.isdisjoint(binary.linked.values())]
