"""What a prompt has to say of a task's go.mod and go.work files."""

from collections.abc import Iterator

from riido.authoring.solved import trees
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.modules import patterns
from riido.golang.modules.module_tree import ModuleTree
from riido.golang.toolchain.releases import Toolchain
from riido.task.definition import Definition


def language(toolchain: Toolchain, definition: Definition, base: Tree, solved: Tree, contract: Tree) -> str:
    """The one that the lock will record: of several modules, that of the first."""
    if definition.language == "toolchain":
        return toolchain.language
    tree = ModuleTree.of(toolchain, solved)
    if definition.packages:
        tested = patterns.modules_named(tree, definition.packages)
    else:
        tested = patterns.usual_modules(tree, filter(layout.is_test_file, contract))
    return ModuleTree.of(toolchain, base).go_mod(min(tested, default="")).language


def _telling_lines(text: bytes) -> Iterator[str]:
    """Without comments, and without the brackets around a block."""
    for line in text.decode(errors="replace").splitlines():
        words = " ".join(line.partition("//")[0].split())
        if words and not words.endswith(("(", ")")):
            yield words.removeprefix("require ")


def new_lines(base: Tree, solved: Tree) -> dict[str, list[str]]:
    """The lines that the reference adds to each go.mod and go.work. No candidate could guess a version."""
    found = {}
    for name in trees.changed(base, solved):
        if name.rpartition("/")[2] in ("go.mod", "go.work") and not layout.is_in_vendor(name):
            old = set(_telling_lines(base.get(name, b"")))
            if added := [line for line in _telling_lines(solved.get(name, b"")) if line not in old]:
                found[name] = added
    return found
