"""Git as a store of exact bytes. `freezing` holds files to a commit."""

from riido.core.git.objects import (
    TreeEntry,
    environment,
    git,
    list_tree,
    read_blobs,
    read_entries,
    read_tree,
    repository_root,
    resolve_commit,
)

__all__ = [
    "TreeEntry",
    "environment",
    "git",
    "list_tree",
    "read_blobs",
    "read_entries",
    "read_tree",
    "repository_root",
    "resolve_commit",
]
