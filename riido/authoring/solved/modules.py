"""Which modules of a repository take part in a change, and which folder holds all that they build from."""

from collections.abc import Collection, Container
from pathlib import Path

from riido.authoring.solved.trees import Tree
from riido.core import git
from riido.core.special_files import is_at_or_below
from riido.golang import layout
from riido.golang.modules.module_tree import ModuleTree
from riido.golang.toolchain.releases import Toolchain


def vendoring(name: str, tree: Container[str]) -> str | None:
    """The folder of the module or workspace whose vendor folder holds the file, if one does."""
    above, vendor, _ = f"/{name}".partition("/vendor/")
    folder = above.removeprefix("/")
    is_root = not folder or f"{folder}/go.mod" in tree or f"{folder}/go.work" in tree
    return folder if vendor and is_root else None


def holding(name: str, tree: Container[str]) -> str:
    """The folder of a file's module. A go.mod among test data or vendored code makes none."""
    vendoring_module = vendoring(name, tree)
    if vendoring_module is not None:
        return vendoring_module
    if layout.is_testdata(name):
        folder = f"/{name}".partition("/testdata/")[0].removeprefix("/")
    else:
        folder = layout.folder_of(name)
    return layout.module_root(tree, folder)


def taking_part(toolchain: Toolchain, tree: Tree, tested: Collection[str], changed: set[str]) -> set[str]:
    """Each tested module that builds from a changed one, with all that it builds from."""
    if {*tested, *changed} == {""}:
        return {""}
    modules = ModuleTree.of(toolchain, tree)
    found = set()
    for module in tested:
        root = modules.root_of(module)
        built_from = {root.folder, *modules.folders_built_from(root)}
        if built_from & changed:
            found |= built_from
    return found


def needs_whole_repository(toolchain: Toolchain, repository: Path, commit: str, module: str) -> bool:
    """Whether a go.work or a `replace` has the module in that folder build from outside it."""
    if not module:
        return False
    listed = git.list_tree(repository, commit)
    entries = {name: entry for name, entry in listed.items() if entry.is_file and layout.is_module_file(name)}
    modules = ModuleTree.of(toolchain, git.read_entries(repository, commit, entries))
    root = modules.root_of(module)
    needed = [root.folder, *filter(modules.has_module, modules.folders_built_from(root))]
    return not all(is_at_or_below(folder, [module]) for folder in needed)
