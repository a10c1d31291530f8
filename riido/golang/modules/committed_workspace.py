"""The go.work that the go command finds in a checkout of a commit, for builds and audits."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from riido.core import files, git
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records import Record
from riido.golang import command, layout
from riido.golang.command import GoCommand
from riido.golang.modules import downloads
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.toolchain.releases import Toolchain

# The go command takes the nearest go.work. Unlike a path, this setting is right in any checkout.
ENVIRONMENT = {"GOWORK": "auto"}


class CommittedWorkspace(Record):
    """Names are from the repository's root, whose own is `.`."""

    go_work: str
    # Those of its modules, and those of their local replacements or else its vendor folder.
    folders: list[str]

    def holds(self, name: str) -> bool:
        if name in (self.go_work, f"{self.go_work}.sum"):
            return True
        return any((folder or ".") in self.folders for folder in layout.folders_above(name))


def possible_names(module: str) -> list[str]:
    """Where the go command looks for a go.work from a module's folder, nearest first."""
    return [posixpath.join(folder, "go.work") for folder in (module, *layout.folders_above(module))]


def _module_files(repository: Path, commit: str, go_work: str) -> dict[str, bytes]:
    entries = git.list_tree(repository, commit)
    if go_work in entries and entries[go_work].is_link:
        raise freezing.refusal_of_link(go_work, commit)
    wanted = {name: entry for name, entry in entries.items() if entry.is_file and layout.is_module_file(name)}
    return git.read_entries(repository, commit, wanted)


def _folders(modules: ModuleTree, root: Root, commit: str) -> set[str]:
    for folder in modules.main_modules(root):
        if not modules.has_module(folder):
            message = (
                f"{root.named('go.work')} uses {folder or '.'}, where commit {commit[:12]} has no go.mod"
            )
            remedy = "Commit that module in this repository, or take it out of go.work."
            raise Refusal("source_not_committed", message, remedy)
        if complaint := modules.go_mod(folder).complaint:
            raise Refusal("invalid_module", complaint, f"Correct {posixpath.join(folder, 'go.mod')}.")
    if modules.uses_vendor(root):
        return {*modules.main_modules(root), root.named("vendor")}
    # A replacement may be missing as long as nothing needs it. The go command decides that.
    return set(filter(modules.has_module, modules.folders_built_from(root)))


def find(toolchain: Toolchain, repository: Path, commit: str, module: str) -> CommittedWorkspace | None:
    """None without a go.work, and for a module that the nearest does not use, which builds only by itself."""
    names = possible_names(module)
    blobs = freezing.blobs_at(repository, commit, names)
    go_work = next((name for name, blob in zip(names, blobs, strict=True) if blob is not None), None)
    if go_work is None:
        return None
    modules = ModuleTree.of(toolchain, _module_files(repository, commit, go_work))
    root = Root(layout.folder_of(go_work), is_workspace=True)
    if complaint := modules.go_work(root.folder).complaint:
        raise Refusal("invalid_module", complaint, f"Correct {go_work}.")
    # The go.work's own folder need hold no module.
    is_bare_root = module == root.folder and not modules.has_module(module)
    if module not in modules.main_modules(root) and not is_bare_root:
        return None
    folders = sorted(folder or "." for folder in _folders(modules, root, commit))
    return CommittedWorkspace(go_work=go_work, folders=folders)


def root_of(module: str, workspace: CommittedWorkspace | None) -> Root:
    return Root(layout.folder_of(workspace.go_work), is_workspace=True) if workspace else Root(module)


def set_up(go: GoCommand, tree: Mapping[str, bytes], workspace: CommittedWorkspace | None) -> GoCommand:
    """Write the tree as the command's source, in a scratch folder. Give it the modules and the go.work."""
    root = root_of(go.folder, workspace)
    go = go._replace(modules=downloads.dependencies(go.toolchain, tree, root))
    files.write_tree(go.source, tree)
    if workspace is None:
        return go
    go = go._replace(env={**go.env, **ENVIRONMENT})
    if ModuleTree.of(go.toolchain, tree).pins(root) is None:
        return go
    sums = root.named("go.work.sum")
    if sums not in tree:
        files.write_tree(go.source, {sums: b""})
    return go._replace(mounts=[*go.mounts, command.writable_sums(go.source, sums, go.source.parent)])
