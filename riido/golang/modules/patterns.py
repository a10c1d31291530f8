"""Share out package patterns, which are relative to a tree's root, among the tree's modules."""

import posixpath
from collections.abc import Collection, Iterable, Sequence

from riido.core.errors import Refusal
from riido.golang import layout
from riido.golang.modules.module_tree import ModuleTree, Root


def _fixed_folder(pattern: str) -> str:
    """The deepest folder that holds all that the pattern can match."""
    start, wildcard, _ = posixpath.normpath(pattern).partition("...")
    if wildcard:
        return layout.folder_of(start)
    return "" if start == "." else start


def _is_below(name: str, folder: str) -> bool:
    return folder in layout.folders_above(name)


def _is_ordinary(name: str) -> bool:
    """Whether `./...` would come to the file, if no go.mod stood in its way."""
    return not (layout.is_testdata(name) or layout.is_in_ignored_folder(name) or layout.is_in_vendor(name))


def _modules_matching(tree: ModuleTree, pattern: str) -> list[str]:
    folder = _fixed_folder(pattern)
    module = layout.module_root(tree.files, folder)
    if tree.has_module(module):
        return [module]
    if "..." not in pattern:
        return []
    if workspace := tree.nearest_workspace(folder):
        return [module for module in tree.main_modules(workspace) if _is_below(module, folder)]
    go_mods = [name for name in tree.files if layout.is_go_mod(name) and _is_ordinary(name)]
    return [layout.folder_of(name) for name in go_mods if _is_below(name, folder)]


def modules_named(tree: ModuleTree, patterns: Iterable[str]) -> list[str]:
    """The folders of the modules that hold these packages. From outside any module, `...` takes all below."""
    found = set()
    for pattern in patterns:
        modules = _modules_matching(tree, pattern)
        if not modules:
            message = f"the packages `{pattern}` lie in no module of the source"
            raise Refusal("invalid_module", message, "Correct `packages`, or give `go_mod` under [source].")
        found.update(modules)
    return sorted(found)


def usual_modules(base: ModuleTree, tests: Iterable[str], solved: ModuleTree | None = None) -> list[str]:
    """The base's modules in `./...` and in its go.work, and those that hold one of the solution's tests."""
    solved = solved or base
    found = set(modules_named(base, ["./..."]))
    found.update(base.main_modules(Root("", is_workspace=True)))
    found = set(filter(solved.has_module, found))
    for name in filter(_is_ordinary, tests):
        found.update(modules_named(solved, [f"./{layout.folder_of(name)}"]))
    return sorted(found)


def _all_of(module: str) -> str:
    return posixpath.join(".", module, "...")


def _placed(pattern: str, modules: Collection[str]) -> list[tuple[str, str]]:
    """Each module that a pattern reaches, with the pattern for it."""
    folder = _fixed_folder(pattern)
    for above in folder, *layout.folders_above(folder):
        if above in modules:
            return [(above, pattern)]
    return [(module, _all_of(module)) for module in modules if _is_below(module, folder)]


def by_root(
    tree: ModuleTree, modules: Sequence[str], patterns: Sequence[str] | None, *, uses_go_work: bool
) -> dict[Root, list[str]]:
    """What each go command is asked for, from its own folder. Without patterns, all of each module."""
    found: dict[Root, list[str]] = {}
    for given in patterns or map(_all_of, modules):
        for module, pattern in _placed(given, modules):
            root = tree.root_of(module) if uses_go_work else Root(module)
            relative = f"./{posixpath.relpath(f'/{pattern}', f'/{root.folder}')}" if root.folder else pattern
            found.setdefault(root, []).append(relative)
    return found
