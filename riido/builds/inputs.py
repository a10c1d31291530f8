"""Gather all that a build reads: a recipe and a source tree from Git's blobs, and a toolchain."""

import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from riido.builds import recipe as recipes
from riido.builds.recipe import Recipe
from riido.builds.record import EVIDENCE, RECORD_FILES, Go, RecipeFile, Source
from riido.core import files, git, records
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records.circumstance import host_platform
from riido.golang import layout
from riido.golang.modules import go_mod
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain

_COMPILED = (".go", ".s", ".h", ".syso", "go.mod", "go.sum", ".pgo")
_LINK = "120000"
# Or committing a record would change the source of a module at the repository's root.
_OWN_RECORDS = re.compile(rf"{EVIDENCE}/[^/]+/({'|'.join(map(re.escape, RECORD_FILES))})")


class Inputs(NamedTuple):
    repository: Path
    recipe: Recipe
    recipe_file: RecipeFile
    source: Source
    # By name from the repository's root.
    tree: dict[str, bytes]
    toolchain: Toolchain

    @property
    def go(self) -> Go:
        return Go(self.toolchain.release, host_platform(), self.toolchain.identity)

    @property
    def key(self) -> str:
        """Equal for builds that must give equal executables, whichever commits hold their inputs."""
        return key(records.compact(self.recipe), self.source.tree, self.toolchain.identity)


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
        # Go would follow the link, so a build without it could succeed and be another program.
        is_built = name.endswith(_COMPILED) and not layout.is_test(name)
        if entry.mode == _LINK and is_built:
            message = f"{freezing.name_in(folder, name)} is a symbolic link in commit {commit[:12]}"
            raise Refusal("not_a_file", message, "Commit a copy in its place.")
    tree = git.read_tree(repository, commit, folder)
    named = ((freezing.name_in(folder, name), data) for name, data in tree.items())
    return {name: data for name, data in named if not _OWN_RECORDS.fullmatch(name)}


def _no_module(repository: Path, commit: str, recipe: Recipe) -> Refusal:
    names = git.list_tree(repository, commit)
    found = [posixpath.dirname(name) or "." for name in names if layout.is_go_mod(name)]
    remedy = f"Set `module` to one of: {', '.join(found[:10])}." if found else "Commit the module first."
    return Refusal("no_module", f"commit {commit[:12]} has no go.mod in {recipe.module!r}", remedy)


def _frozen_recipe(repository: Path, place: RecipeFile) -> Recipe | None:
    (blob,) = git.read_blobs(repository, [f"{place.commit}:{place.path}"])
    return None if blob is None else recipes.parse(blob, f"{place.path} in commit {place.commit[:12]}")


def gather(repository: Path, recipe_file: RecipeFile, revision: str, go: str | None) -> Inputs:
    """Read a build's inputs from commits alone. The recipe's must descend from the source's."""
    commit = git.resolve_commit(repository, revision)
    freezing.require_ancestor(repository, commit, git.resolve_commit(repository, recipe_file.commit))
    if (recipe := _frozen_recipe(repository, recipe_file)) is None:
        message = f"{recipe_file.path} is not in commit {recipe_file.commit[:12]}"
        raise Refusal("input_not_frozen", message, "Commit the recipe, for example with `riido freeze`.")
    toolchain = releases.find(go or recipe.toolchain)
    names = (freezing.name_in(recipe.folder, name) for name in ("go.mod", "vendor/modules.txt"))
    go_mod_text, vendored = git.read_blobs(repository, (f"{commit}:{name}" for name in names))
    if go_mod_text is None:
        raise _no_module(repository, commit, recipe)
    replaced = _local_replacements(toolchain, recipe.folder, go_mod_text) if vendored is None else set()
    folders = sorted({recipe.folder, *replaced})
    tree: dict[str, bytes] = {}
    for folder in folders:
        tree |= _read_folder(repository, commit, folder)
    source = Source(commit, [folder or "." for folder in folders], tree_digest(tree))
    return Inputs(repository, recipe, recipe_file, source, tree, toolchain)


def _recipe_path(name: str) -> Path:
    """A file, or the id of one in the repository around the working directory."""
    if os.path.lexists(name) or "/" in name or name.lower().endswith(".toml"):
        return Path(name)
    folder = git.repository_root(Path.cwd()) / "recipes/builds"
    known = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if name not in known:
        remedy = f"Name a recipe file{', or one of: ' if known else ''}{', '.join(known)}."
        raise Refusal("unknown_recipe", f"{name} is neither a file nor a recipe in {folder}", remedy)
    return known[name]


def _is_edited(inputs: Inputs, name: str) -> bool:
    """Git runs here without the user's settings, so it lists files whose line ends a checkout converted."""
    path, blob = inputs.repository / name, inputs.tree.get(name)
    if blob is None or not path.is_file() or path.stat().st_size > 2 * len(blob):
        return True
    return path.read_bytes().replace(b"\r\n", b"\n") != blob.replace(b"\r\n", b"\n")


def _require_committed(inputs: Inputs) -> None:
    """Someone who has edited the source and names no commit expects the edits to be built."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
    rows = git.git(inputs.repository, "status", *options, "--", *inputs.source.folders).stdout
    for row in map(os.fsdecode, rows.split(b"\0")[:-1]):
        state, name = row[:2], row[3:]
        is_source = (state != "??" or name.endswith(_COMPILED)) and not _OWN_RECORDS.fullmatch(name)
        if is_source and _is_edited(inputs, name):
            remedy = "Commit it, or pass `--commit HEAD` to build without it."
            raise Refusal("source_not_committed", f"{name} has changes that are not committed", remedy)


def from_working_tree(name: str, revision: str | None, go: str | None) -> Inputs:
    """The inputs of a recipe that a person names. It must be committed as it stands."""
    path = _recipe_path(name)
    recipe = records.read_toml(path, Recipe)
    repository, place = freezing.locate(path)
    head = freezing.head(repository)
    if head is None or _frozen_recipe(repository, RecipeFile(head, place)) != recipe:
        remedy = "Commit the recipe, for example with `riido freeze`."
        raise Refusal("input_not_frozen", f"{path} is not committed as it stands", remedy)
    inputs = gather(repository, RecipeFile(head, place), revision or head, go)
    if revision is None:
        _require_committed(inputs)
    return inputs
