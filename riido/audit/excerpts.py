"""Each source's declaration, found by Go's own parser in the files that the plan binds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from riido.audit.run.inputs import AuditInputs
from riido.core import files, limits
from riido.golang.command import GOMODCACHE, GOROOT, SOURCE
from riido.golang.facts import outlines
from riido.golang.facts.outlines import Outline
from riido.golang.facts.source_facts import Declaration
from riido.golang.modules import committed_workspace, downloads
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain


class Excerpt(NamedTuple):
    file: str
    line: int
    text: str


class _Declared(NamedTuple):
    excerpt: Excerpt
    declaration: Declaration
    # Of its whole file.
    outline: Outline


def _read(inputs: AuditInputs, toolchain: Toolchain, paths: Sequence[str]) -> dict[str, bytes]:
    """Read files that are named as the sandbox names them."""
    module = inputs.plan.build.module
    modules = downloads.dependencies(
        toolchain, inputs.tree, committed_workspace.root_of(module.folder, module.workspace)
    )
    on_host = {GOMODCACHE: modules.path, GOROOT: toolchain.root}
    texts = {}
    for path in paths:
        top, _, name = path.removeprefix("/").partition("/")
        root = f"/{top}"
        if root == SOURCE and name in inputs.tree:
            texts[name] = inputs.tree[name]
        elif root in on_host and files.is_inside(name):
            texts[name] = files.read_bytes(on_host[root] / name, limits.RECORD)
    return texts


def _declarations(toolchain: Toolchain, texts: Mapping[str, bytes]) -> dict[str, _Declared]:
    """A package's declarations, by `Name` or `Type.Method`."""
    declared = {}
    for file, outline in outlines.outline(toolchain, texts).items():
        for each in outline.declarations:
            name = f"{each.receiver}.{each.name}" if each.receiver else each.name
            text = texts[file][each.start : each.end].decode(errors="replace")
            declared[name] = _Declared(Excerpt(file, each.line, text), each, outline)
    return declared


def _called_names(caller: _Declared) -> Iterator[str]:
    """The names in it that follow no dot, and are followed by arguments or type arguments."""
    span = range(caller.declaration.start, caller.declaration.end)
    tokens = [token for token in caller.outline.tokens if token.offset in span]
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.kind == "IDENT" and before.kind != "." and after.kind in ("(", "["):
            yield token.text


def _excerpts(function: str, declared: Mapping[str, _Declared]) -> list[Excerpt]:
    # A recipe's `(*Type[int]).Method` is declared as `Type.Method`.
    own = re.sub(r"\[.*\]|[(*)]", "", function)
    if own not in declared:
        return []
    shown = {own: declared[own].excerpt}
    for name in _called_names(declared[own]):
        if name in declared and declared[name].declaration.kind == "func":
            shown[name] = declared[name].excerpt
    return list(shown.values())


def find(inputs: AuditInputs) -> dict[str, list[Excerpt]]:
    """For each source, its declaration and then those of the package's functions that it calls."""
    toolchain = releases.find(inputs.plan.toolchain)
    functions = {source.id: source.function for source in inputs.dataset.sources}
    found = {}
    for program in inputs.plan.build.programs:
        declared = _declarations(toolchain, _read(inputs, toolchain, program.files))
        for source in program.sources:
            found[source] = _excerpts(functions[source], declared)
    return found
