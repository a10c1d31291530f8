"""Get a task's source: from its folder, a Go module or a Git commit."""

import re
from collections.abc import Mapping
from pathlib import Path

from riido.core import git
from riido.core.digests import tree_digest
from riido.core.errors import Refusal
from riido.golang import layout
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.patch import apply
from riido.task import clones
from riido.task.loading import Draft, Task


def is_remote(repository: str) -> bool:
    """Git's own rule: a colon before any slash."""
    return bool(re.match(r"[^/]+:", repository))


def local_repository(task: Task) -> Path | None:
    """The Git repository that holds the task's source, if it is one on this machine."""
    address = task.definition.source.git
    if address and not is_remote(address):
        return task.folder / address
    return None


def clone_of(draft: Draft) -> clones.Clone:
    """A repository on this machine that has the commit of a `git` source."""
    source = draft.definition.source
    assert source.git and source.commit
    if is_remote(source.git):
        return clones.holding(source.git, source.commit)
    return clones.Clone(draft.folder / source.git)


def _git_tree(draft: Draft) -> dict[str, bytes]:
    source = draft.definition.source
    assert source.commit
    clone = clone_of(draft)
    tree = git.read_tree(clone.path, git.resolve_commit(clone.path, source.commit), source.folder)
    return apply.apply(tree, source.patch.encode()) if source.patch else tree


def source_tree(draft: Draft, release: str | None = None) -> dict[str, bytes]:
    """The source as published. That of a locked task is checked against the lock."""
    source = draft.definition.source
    if draft.source_files is not None:
        return draft.source_files
    if source.module and source.version and source.sum:
        if not release and isinstance(draft, Task):
            release = draft.lock.recipe.toolchain
        tree = downloads.module_tree(releases.find(release), source.module, source.version, source.sum)
    else:
        tree = _git_tree(draft)
    if isinstance(draft, Task) and tree_digest(tree) != draft.lock.digests.source:
        raise Refusal("task_changed", f"the source of {draft.id} differs from its lock", "Lock it again.")
    return tree


def with_module(draft: Draft, tree: Mapping[str, bytes]) -> dict[str, bytes]:
    whole = {**tree, **draft.definition.source.stand_ins()}
    if not any(map(layout.is_go_mod, whole)):
        remedy = "Name a folder that holds a module, or give `go_mod` under [source]."
        raise Refusal("invalid_module", f"the source of {draft.id} has no go.mod", remedy)
    return whole


def base_tree(draft: Draft, release: str | None = None) -> dict[str, bytes]:
    """The source as a checkout has it."""
    return with_module(draft, source_tree(draft, release))
