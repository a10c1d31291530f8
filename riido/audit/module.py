"""The module under audit, read from the blobs of the source commit."""

import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path

from riido.audit.evidence import DATASET, RESULTS, Module
from riido.core import freezing, git
from riido.core.digests import tree_digest
from riido.core.errors import Refusal

Tree = Mapping[str, bytes]


def _read(repository: Path, commit: str, folder: str) -> Tree:
    (go_mod,) = git.read_blobs(repository, [f"{commit}:{freezing.name_in(folder, 'go.mod')}"])
    # A replacement may lie anywhere in the repository.
    root = "" if b".." in (go_mod or b"") else folder
    return {
        freezing.name_in(root, name): data for name, data in git.read_tree(repository, commit, root).items()
    }


def find_folder(repository: Path, commit: str, recipe_folder: str, named: str | None) -> str:
    """The folder that a recipe names, or else the nearest with a go.mod at or above the recipe."""
    start = Path(posixpath.normpath(posixpath.join(recipe_folder, named or ".")))
    nearest = [] if start.is_absolute() or ".." in start.parts else [start, *([] if named else start.parents)]
    for folder, go_mod in zip(
        nearest, git.read_blobs(repository, (f"{commit}:{it / 'go.mod'}" for it in nearest)), strict=True
    ):
        if go_mod is not None:
            return "/".join(folder.parts)
    message = f"commit {commit[:12]} has no go.mod {'in' if named else 'at or above'} {str(start)!r}"
    raise Refusal("no_module", message, "Commit the module, or name its folder as `module` in the recipe.")


def require_committed(repository: Path, folder: str) -> None:
    """Someone who has edited the source and names no commit expects the edits to be audited."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
    for row in git.git(repository, "status", *options, "--", folder or ".").stdout.split(b"\0"):
        if row.endswith((b".go", b".s", b"go.mod", b"go.sum")) and not row.endswith(b"_test.go"):
            message = f"{row[3:].decode(errors='replace')} has changes that are not committed"
            raise Refusal("source_not_committed", message, "Commit it, or pass `--source-commit HEAD`.")


def _holds_expectations(name: str, data: bytes) -> bool:
    return name.endswith((".toml", DATASET, RESULTS)) and b"riido.audit" in data


def gather(repository: Path, commit: str, folder: str, recipe_files: Collection[str]) -> tuple[Module, Tree]:
    whole = _read(repository, commit, folder)
    withheld = {
        name for name, data in whole.items() if name in recipe_files or _holds_expectations(name, data)
    }
    tree = {name: data for name, data in whole.items() if name not in withheld}
    return Module(folder=folder, withheld=sorted(withheld), digest=tree_digest(tree)), tree


def recall(repository: Path, commit: str, module: Module) -> Tree:
    """Read the files that a plan binds."""
    withheld = set(module.withheld)
    tree = {name: it for name, it in _read(repository, commit, module.folder).items() if name not in withheld}
    if tree_digest(tree) != module.digest:
        message = f"the module in commit {commit[:12]} is not the one that the plan binds"
        raise Refusal("source_changed", message, "Prepare the audit again.")
    return tree
