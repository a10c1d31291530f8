"""The recipe that a person names, and the checks that it and its source are committed as they stand."""

import os
from pathlib import Path

from riido.builds.inputs import BuildInputs, committed_recipe, gather, is_compiled, is_own_record
from riido.builds.recipe import BuildRecipe
from riido.builds.record import RecipeFile
from riido.core import git, records
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.text import with_lf
from riido.golang.modules import committed_workspace


def _recipe_path(name: str) -> Path:
    """A file, or the id of one in the repository around the working directory."""
    if os.path.lexists(name) or "/" in name or name.lower().endswith(".toml"):
        return Path(name)
    folder = git.repository_root(Path.cwd()) / "recipes/builds"
    known = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if name not in known:
        remedy = f"Name a recipe file, or one of: {', '.join(known)}." if known else "Name a recipe file."
        raise Refusal("unknown_recipe", f"{name} is neither a file nor a recipe in {folder}", remedy)
    return known[name]


def _is_edited(inputs: BuildInputs, name: str) -> bool:
    """Git runs here without the user's settings, so it lists files whose line ends a checkout converted."""
    path, blob = inputs.repository / name, inputs.tree.get(name)
    # Converting its line ends at most doubles a file.
    if blob is None or not path.is_file() or path.stat().st_size > 2 * len(blob):
        return True
    return with_lf(path.read_bytes()) != with_lf(blob)


def _require_source_committed(inputs: BuildInputs) -> None:
    """Someone who has edited the source and names no commit expects the edits to be built."""
    recipe = inputs.recipe
    go_works = [] if recipe.ignores_workspace else committed_workspace.possible_names(recipe.folder)
    for name, is_untracked in git.uncommitted(inputs.repository, [*inputs.source.folders, *go_works]):
        if is_own_record(name) or (is_untracked and not is_compiled(name) and name not in go_works):
            continue
        if _is_edited(inputs, name):
            remedy = "Commit it, or pass `--commit HEAD` to build without it."
            raise Refusal("source_not_committed", f"{name} has changes that are not committed", remedy)


def _locate_committed(path: Path) -> tuple[Path, RecipeFile]:
    """The repository of a recipe file, and its place at HEAD."""
    recipe = records.read_toml(path, BuildRecipe)
    repository, name = freezing.locate(path)
    if head := freezing.head(repository):
        recipe_file = RecipeFile(commit=head, path=name)
        if committed_recipe(repository, recipe_file) == recipe:
            return repository, recipe_file
    remedy = "Commit the recipe, for example with `riido freeze`."
    raise Refusal("input_not_frozen", f"{path} is not committed as it stands", remedy)


def committed_inputs(recipe_name: str, revision: str | None, go: str | None) -> BuildInputs:
    """Without a revision the source is that of HEAD, and must have no edits."""
    repository, recipe_file = _locate_committed(_recipe_path(recipe_name))
    inputs = gather(repository, recipe_file, revision or recipe_file.commit, go)
    if revision is None:
        _require_source_committed(inputs)
    return inputs
