"""What a test binary is shown of the module and of itself, where that is more than every one sees."""

import os
import posixpath
from pathlib import Path

from riido.core import files, forks, git
from riido.core.digests import key
from riido.golang import layout
from riido.golang.build.project import Project
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.command import SOURCE
from riido.golang.testing.surroundings import Surroundings
from riido.golang.testing.testrun import BuiltTests, readable_copy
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


def _tree(project: Project, workspace: Workspace, surroundings: Surroundings) -> Path:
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


def _program(workspace: Workspace, tests: BuiltTests, surroundings: Surroundings) -> Path:
    if "test_binary" not in surroundings.needs:
        return tests.program
    copy = workspace.out / f"readable-{key(tests.package)}"
    with _laying_out:
        if not copy.exists():
            readable_copy(tests.program, copy)
    return copy


def shown(
    project: Project, workspace: Workspace, tests: BuiltTests, surroundings: Surroundings
) -> BuiltTests:
    """The binary, ready to run beside this workspace's files."""
    go_settings = {**tests.go_settings}
    above = layout.folders_above(f"{tests.folder}/go.work".removeprefix(f"{SOURCE}/"))
    if any(posixpath.join(folder, "go.work") in project.source for folder in above):
        # A go.work that the task does not use must not be found.
        go_settings.setdefault("GOWORK", "off")
    if surroundings.calls_go:
        tests = tests._replace(modules=project.modules.whole_mounts())
    return tests._replace(
        program=_program(workspace, tests, surroundings),
        tree=_tree(project, workspace, surroundings),
        go_settings=go_settings,
    )
