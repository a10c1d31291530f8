"""The module under audit, read from the blobs of the source commit."""

import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path

from riido.audit.formats.dataset import DATASET
from riido.audit.formats.plan import PLAN, AuditedModule
from riido.audit.formats.results import RESULTS
from riido.core import git, limits
from riido.core.digests import tree_digest
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.records import seals
from riido.golang import layout
from riido.golang.modules import committed_workspace
from riido.golang.modules.committed_workspace import CommittedWorkspace

Tree = Mapping[str, bytes]
# The records that hold expected values, each with a file that is always beside it.
_BESIDE = {DATASET: PLAN, RESULTS: seals.SEAL}


def _entries_of_module(repository: Path, commit: str, folder: str) -> dict[str, git.TreeEntry]:
    (go_mod,) = freezing.blobs_at(repository, commit, [freezing.name_in(folder, "go.mod")])
    # A replacement may lie anywhere in the repository. Stored plans bind the files that this rule chose.
    root = "" if b".." in (go_mod or b"") else folder
    entries = git.list_tree(repository, commit, root)
    return {freezing.name_in(root, name): entry for name, entry in entries.items()}


def _list(
    repository: Path, commit: str, folder: str, workspace: CommittedWorkspace | None
) -> dict[str, git.TreeEntry]:
    """Links and submodules are left out, as in a Go module's archive."""
    if workspace:
        entries = {
            name: it for name, it in git.list_tree(repository, commit).items() if workspace.holds(name)
        }
    else:
        entries = _entries_of_module(repository, commit, folder)
    for name, entry in entries.items():
        if not entry.is_file and layout.is_code(name):
            raise freezing.refusal_of_link(name, commit)
    return {name: entry for name, entry in entries.items() if entry.is_file}


def _read(
    repository: Path, commit: str, entries: Mapping[str, git.TreeEntry], withheld: Collection[str]
) -> dict[str, bytes]:
    wanted = {name: entry for name, entry in entries.items() if name not in withheld}
    limits.TREE_BYTES.check(sum(entry.size for entry in wanted.values()), "the module")
    return git.read_entries(repository, commit, wanted)


def find_folder(repository: Path, commit: str, recipe_folder: str, named: str | None) -> str:
    """The folder that a recipe names, or else the nearest with a go.mod at or above the recipe."""
    start = Path(posixpath.normpath(posixpath.join(recipe_folder, named or ".")))
    if start.is_absolute() or ".." in start.parts:
        nearest = []
    elif named:
        nearest = [start]
    else:
        nearest = [start, *start.parents]
    go_mods = freezing.blobs_at(repository, commit, [str(folder / "go.mod") for folder in nearest])
    for folder, go_mod in zip(nearest, go_mods, strict=True):
        if go_mod is not None:
            return "/".join(folder.parts)
    where = "in" if named else "at or above"
    message = f"commit {commit[:12]} has no go.mod {where} {str(start)!r}"
    raise Refusal("no_module", message, "Commit the module, or name its folder as `module` in the recipe.")


def require_committed(repository: Path, folder: str, workspace: CommittedWorkspace | None) -> None:
    """Someone who has edited the source and names no commit expects the edits to be audited."""
    folders = workspace.folders if workspace else [folder or "."]
    go_works = committed_workspace.possible_names(folder)
    for name, _ in git.uncommitted(repository, [*folders, *go_works]):
        is_built = name.endswith((".go", ".s", "go.mod", "go.sum")) and not layout.is_test_file(name)
        if is_built or name in go_works:
            message = f"{name} has changes that are not committed"
            raise Refusal("source_not_committed", message, "Commit it, or pass `--source-commit HEAD`.")


def _is_audit_record(name: str, names: Collection[str]) -> bool:
    """Known by the file beside it, since earlier results may be large."""
    folder, _, last = name.rpartition("/")
    return last in _BESIDE and freezing.name_in(folder, _BESIDE[last]) in names


def _is_audit_recipe(name: str, data: bytes) -> bool:
    return name.endswith(".toml") and b"riido.audit/" in data


def gather(
    repository: Path,
    commit: str,
    folder: str,
    workspace: CommittedWorkspace | None,
    recipe_files: Collection[str],
) -> tuple[AuditedModule, Tree]:
    """Read the files that the build may see: all but those that hold expected values."""
    entries = _list(repository, commit, folder, workspace)
    withheld = {name for name in entries if name in recipe_files or _is_audit_record(name, entries)}
    tree = _read(repository, commit, entries, withheld)
    other_recipes = [name for name, data in tree.items() if _is_audit_recipe(name, data)]
    for name in other_recipes:
        withheld.add(name)
        del tree[name]
    digest = tree_digest(tree)
    return AuditedModule(folder=folder, withheld=sorted(withheld), digest=digest, workspace=workspace), tree


def recall(repository: Path, commit: str, module: AuditedModule) -> Tree:
    """Read the files that a plan binds."""
    entries = _list(repository, commit, module.folder, module.workspace)
    tree = _read(repository, commit, entries, set(module.withheld))
    if tree_digest(tree) != module.digest:
        message = f"the module in commit {commit[:12]} is not the one that the plan binds"
        raise Refusal("source_changed", message, "Prepare the audit again.")
    return tree
