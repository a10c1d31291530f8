"""Find which of a source's modules a task tests, and refuse a layout that the go command could not load."""

import posixpath
from collections.abc import Iterator

from riido.core.errors import Refusal
from riido.golang import layout
from riido.golang.modules import patterns
from riido.golang.modules.go_mod import version_numbers
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.toolchain.releases import Toolchain
from riido.task.build_needs import BuildNeeds
from riido.task.definition import TaskSource
from riido.task.loading import Draft

# From this version on, the go command builds from vendor/ only what modules.txt lists.
_STRICT_VENDOR = [1, 23]


def _require_old_enough(name: str, version: str, toolchain: Toolchain) -> None:
    if version_numbers(version) > version_numbers(toolchain.release):
        message = f"{name} needs Go {version}, which is newer than {toolchain.release}"
        raise Refusal("needs_newer_go", message, "Use an older revision of the source.")


def _require_whole_workspace(tree: ModuleTree, root: Root, toolchain: Toolchain) -> None:
    name, work = root.named("go.work"), tree.go_work(root.folder)
    if work.complaint:
        raise Refusal("invalid_module", f"{name} is not valid: {work.complaint}", f"Correct {name}.")
    _require_old_enough(name, work.go, toolchain)
    for written, module in zip(work.uses, tree.main_modules(root), strict=True):
        if not tree.has_module(module):
            message = f"{name} uses {written}, where the source has no module"
            remedy = f"Take a source that holds that folder too, or drop its line from {name}."
            raise Refusal("invalid_module", message, remedy)


def _how_to_widen(source: TaskSource, folder: str, written: str) -> str:
    """How to write the task so that its source holds a folder above the present one."""
    given = source.path or source.folder
    steps = posixpath.normpath(posixpath.join(folder, written)).split("/").count("..")
    parts = posixpath.normpath(given).split("/") if given else []
    if source.module:
        return "Take the source from its repository with `git`, or give a `go_mod` without that line."
    if not 0 < steps <= len(parts) or {".", ".."} & {*parts[-steps:]}:
        return "Take a source that holds that folder too, and name the module's own folder in `packages`."
    wider, inside = "/".join(parts[:-steps]), "/".join(parts[-steps:])
    if source.path:
        change = f'Write `path = "{wider or "."}"`'
    else:
        change = f'Write `folder = "{wider}"`' if wider else "Leave out `folder`"
    packages = posixpath.join(".", inside, folder, "...")
    return (
        f'{change} and add `packages = ["{packages}"]`. '
        f"Then put {inside}/ before the names in `mutable`, in contract/ and in the patches."
    )


def _require_replacements(tree: ModuleTree, module: str, source: TaskSource) -> None:
    for written in tree.missing_replacements(module):
        name = posixpath.join(module, "go.mod")
        message = f"{name} replaces a requirement by {written}, where the source has no module"
        raise Refusal("invalid_module", message, _how_to_widen(source, module, written))


def _require_fit_for_old_vendor(tree: ModuleTree, draft: Draft) -> None:
    """A vendor folder from before modules has no modules.txt."""
    if "vendor/modules.txt" in tree.files or not tree.uses_vendor(Root("")):
        return
    if not any(layout.is_vendored(name) and layout.is_code(name) for name in tree.files):
        return
    module = tree.go_mod("")
    is_too_new = draft.definition.language == "toolchain" or version_numbers(module.go) >= _STRICT_VENDOR
    if module.requirements or is_too_new:
        message = "vendor/ has no modules.txt, and the go command cannot use it with this `go_mod`"
        remedy = 'Give `go_mod` no requirements and a go line of at most 1.22, with `language = "original"`.'
        raise Refusal("invalid_module", message, remedy)


def _roots(tree: ModuleTree, modules: list[str], toolchain: Toolchain) -> Iterator[Root]:
    for module in modules:
        if workspace := tree.nearest_workspace(module):
            _require_whole_workspace(tree, workspace, toolchain)
        yield tree.root_of(module)


def needs_of(draft: Draft, base: ModuleTree, tree: ModuleTree, toolchain: Toolchain) -> BuildNeeds:
    """`tree` is the base with the contract, and with the reference's changes to the modules."""
    definition = draft.definition
    if "go.work" in tree.files:
        _require_whole_workspace(tree, Root("", is_workspace=True), toolchain)
    if definition.packages:
        modules = patterns.modules_named(tree, definition.packages)
    else:
        modules = patterns.usual_modules(base, filter(layout.is_test_file, draft.contract), tree)
    roots = set(_roots(tree, modules, toolchain))
    for root in sorted(roots):
        for module in tree.main_modules(root):
            _require_old_enough(posixpath.join(module, "go.mod"), tree.go_mod(module).go, toolchain)
        # A workspace may hold the replaced module itself, and a vendor folder holds a copy.
        if not root.is_workspace and not tree.uses_vendor(root):
            _require_replacements(tree, root.folder, definition.source)
    if definition.source.go_mod:
        _require_fit_for_old_vendor(tree, draft)
    return BuildNeeds(
        modules=None if modules == [""] else modules, workspace=any(root.is_workspace for root in roots)
    )
