"""Gather all that a build reads: a recipe and a source tree from Git's blobs, and a toolchain."""

import posixpath
from pathlib import Path
from typing import NamedTuple

from riido.builds import recipe as recipes
from riido.builds.recipe import BuildRecipe
from riido.builds.record import EVIDENCE, RECORD_FILES, BuildRecord, BuildSource, BuildToolchain, RecipeFile
from riido.core import files, git, records
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records.circumstance import host_platform
from riido.golang import layout
from riido.golang.modules import committed_workspace, go_mod
from riido.golang.modules.committed_workspace import CommittedWorkspace
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain


class BuildInputs(NamedTuple):
    repository: Path
    recipe: BuildRecipe
    recipe_file: RecipeFile
    source: BuildSource
    # By name from the repository's root.
    tree: dict[str, bytes]
    toolchain: Toolchain
    workspace: CommittedWorkspace | None

    @property
    def toolchain_record(self) -> BuildToolchain:
        return BuildToolchain(
            release=self.toolchain.release, platform=host_platform(), identity=self.toolchain.identity
        )

    @property
    def key(self) -> str:
        """Equal for builds that must give equal executables, whichever commits hold their inputs."""
        workspace = [self.workspace.go_work] if self.workspace else []
        return key(records.compact(self.recipe), self.source.tree, self.toolchain.identity, *workspace)


def is_compiled(name: str) -> bool:
    """Whether `go build` may read a file of this name without being told to."""
    return name.endswith((".go", ".s", ".h", ".syso", "go.mod", "go.sum", ".pgo"))


def is_own_record(name: str) -> bool:
    """A build's record is no source. Otherwise to commit one would change a module at the root."""
    folder, file = posixpath.split(name)
    return posixpath.dirname(folder) == EVIDENCE and file in RECORD_FILES


def _local_replacements(toolchain: Toolchain, folder: str, text: bytes) -> set[str]:
    module = go_mod.read(toolchain, text)
    if module.complaint:
        raise Refusal("invalid_module", module.complaint, "Correct go.mod.")
    found = set()
    for replacement in module.local_replacements:
        place = posixpath.normpath(posixpath.join(folder, replacement))
        if place != "." and not files.is_inside(place):
            message = f"go.mod replaces a module with {replacement}, outside the repository"
            raise Refusal("source_not_committed", message, "Bring it into the repository, or vendor it.")
        found.add("" if place == "." else place)
    return found


def _read_folder(repository: Path, commit: str, folder: str) -> dict[str, bytes]:
    for name, entry in git.list_tree(repository, commit, folder).items():
        if entry.is_link and is_compiled(name) and not layout.is_test(name):
            raise freezing.refusal_of_link(freezing.name_in(folder, name), commit)
    tree = {}
    for inner, data in git.read_tree(repository, commit, folder).items():
        name = freezing.name_in(folder, inner)
        if not is_own_record(name):
            tree[name] = data
    return tree


def _no_module(repository: Path, commit: str, recipe: BuildRecipe) -> Refusal:
    names = git.list_tree(repository, commit)
    found = [posixpath.dirname(name) or "." for name in names if layout.is_go_mod(name)]
    remedy = f"Set `module` to one of: {', '.join(found[:10])}." if found else "Commit the module first."
    return Refusal("no_module", f"commit {commit[:12]} has no go.mod in {recipe.module!r}", remedy)


def _source_folders(repository: Path, commit: str, recipe: BuildRecipe, toolchain: Toolchain) -> list[str]:
    """The module's folder and, unless `vendor/` holds copies of them, those of its local replacements."""
    names = [freezing.name_in(recipe.folder, name) for name in ("go.mod", "vendor/modules.txt")]
    go_mod_text, vendor_list = git.read_blobs(repository, [f"{commit}:{name}" for name in names])
    if go_mod_text is None:
        raise _no_module(repository, commit, recipe)
    folders = {recipe.folder}
    if vendor_list is None:
        folders |= _local_replacements(toolchain, recipe.folder, go_mod_text)
    return sorted(folders)


def _read_workspace_files(repository: Path, commit: str, go_work: str) -> dict[str, bytes]:
    names = [go_work, f"{go_work}.sum"]
    blobs = freezing.blobs_at(repository, commit, names)
    return {name: blob for name, blob in zip(names, blobs, strict=True) if blob is not None}


def committed_recipe(repository: Path, place: RecipeFile) -> BuildRecipe | None:
    (blob,) = git.read_blobs(repository, [f"{place.commit}:{place.path}"])
    return None if blob is None else recipes.parse(blob, f"{place.path} in commit {place.commit[:12]}")


def gather(
    repository: Path, recipe_file: RecipeFile, revision: str, go: str | None, *, reads_go_work: bool = True
) -> BuildInputs:
    """Read a build's inputs from commits alone. The recipe's must descend from the source's."""
    commit = git.resolve_commit(repository, revision)
    freezing.require_ancestor(repository, commit, git.resolve_commit(repository, recipe_file.commit))
    recipe = committed_recipe(repository, recipe_file)
    if recipe is None:
        message = f"{recipe_file.path} is not in commit {recipe_file.commit[:12]}"
        raise Refusal("input_not_frozen", message, "Commit the recipe, for example with `riido freeze`.")
    toolchain = releases.find(go or recipe.toolchain)
    workspace = None
    if reads_go_work and not recipe.ignores_workspace:
        workspace = committed_workspace.find(toolchain, repository, commit, recipe.folder)
    if workspace:
        folders = workspace.folders
        tree = _read_workspace_files(repository, commit, workspace.go_work)
    else:
        folders = [folder or "." for folder in _source_folders(repository, commit, recipe, toolchain)]
        tree = {}
    for folder in folders:
        tree |= _read_folder(repository, commit, "" if folder == "." else folder)
    go_work = workspace.go_work if workspace else None
    source = BuildSource(commit=commit, folders=folders, tree=tree_digest(tree), workspace=go_work)
    return BuildInputs(repository, recipe, recipe_file, source, tree, toolchain, workspace)


def gather_as_recorded(repository: Path, record: BuildRecord, go: str) -> BuildInputs:
    had_workspace = record.source.workspace is not None
    return gather(repository, record.recipe_file, record.source.commit, go, reads_go_work=had_workspace)
