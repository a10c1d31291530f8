"""Each source's declaration, found by Go's own parser in the files that the plan binds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.audit.run.inputs import Inputs
from riido.core import files, limits
from riido.golang.command import GOMODCACHE, GOROOT, SOURCE
from riido.golang.facts import outlines
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain


class Excerpt(NamedTuple):
    file: str
    line: int
    text: str


def _read(inputs: Inputs, toolchain: Toolchain, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    held = downloads.dependencies(toolchain, inputs.tree, inputs.plan.build.module.folder)
    roots = {GOMODCACHE: held.path, GOROOT: toolchain.root}
    for path in paths:
        root, _, name = path.removeprefix("/").partition("/")
        if f"/{root}" == SOURCE and name in inputs.tree:
            yield name, inputs.tree[name]
        elif f"/{root}" in roots and files.is_inside(name):
            yield name, files.read_bytes(roots[f"/{root}"] / name, limits.RECORD)


def find(inputs: Inputs) -> dict[str, list[Excerpt]]:
    """For each source, its declaration and then those of the package's functions that it names."""
    toolchain = releases.find(inputs.plan.toolchain)
    functions, found = {source.id: source.function for source in inputs.dataset.sources}, {}
    for program in inputs.plan.build.programs:
        texts = dict(_read(inputs, toolchain, program.files))
        declared, callable_names = {}, set()
        for name, outline in outlines.outline(toolchain, texts).items():
            for each in outline.declarations:
                text = texts[name][each.start : each.end].decode(errors="replace")
                declared[f"{each.receiver}.{each.name}".lstrip(".")] = Excerpt(name, each.line, text)
                if each.kind == "func":
                    callable_names.add(each.name)
        for source in program.sources:
            own = re.sub(r"\[.*\]|[(*)]", "", functions[source])
            words = re.findall(r"(?<![.\w])\w+(?=[(\[])", declared[own].text) if own in declared else []
            names = dict.fromkeys([own, *(word for word in words if word in callable_names)])
            found[source] = [declared[name] for name in names if name in declared]
    return found
