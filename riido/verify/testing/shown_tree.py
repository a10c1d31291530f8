"""The module as a test binary sees it, where that is more than a workspace holds."""

import os
from pathlib import Path

from riido.core import files, forks, git
from riido.golang.build.project import Project, Workspace
from riido.golang.testing.surroundings import Surroundings
from riido.patch.diffs import commit_tree

_laying_out = forks.ThreadLock()


def _link_copy(original: Path, tree: Path) -> None:
    for folder, _, _ in os.walk(original):
        files.make_folder(tree / os.path.relpath(folder, original))
    for name, entry in files.walk(original):
        os.link(entry.path, tree / name, follow_symlinks=False)


def _add_test_source(project: Project, workspace: Workspace, tree: Path) -> None:
    """As the compiler saw it."""
    for name, text in {**project.hidden, **workspace.rewritten}.items():
        (tree / name).unlink(missing_ok=True)
        files.write_new(tree / name, text)


def _make_repository(project: Project, tree: Path) -> None:
    """Its one commit holds just what the tests see, so Git finds nothing changed."""
    regular = [name for name, entry in files.walk(tree) if entry.is_file(follow_symlinks=False)]
    commit_tree(tree, {name: (tree / name).read_bytes() for name in regular}, project.special)
    git.git(tree, "read-tree", "main")
    # Under root the sandbox reads as another user, whatever the umask is.
    for path in [tree / ".git", *(tree / ".git").rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)


def shown_tree(project: Project, workspace: Workspace, surroundings: Surroundings) -> Path:
    additions = [need for need in ("test_source", "repository") if need in surroundings.needs]
    if not additions:
        return workspace.tree
    tree = workspace.out / "-".join(additions)
    with _laying_out:
        if not tree.exists():
            _link_copy(workspace.tree, tree)
            if "test_source" in additions:
                _add_test_source(project, workspace, tree)
            if "repository" in additions:
                _make_repository(project, tree)
    return tree
