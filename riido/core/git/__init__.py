"""Git as a store of exact bytes. `freezing` holds files to a commit."""

from riido.core.git.objects import (
    CommitId,
    TreeEntry,
    environment,
    first_file_holding,
    git,
    list_tree,
    read_blobs,
    read_entries,
    read_tree,
    repository_root,
    resolve_commit,
    uncommitted,
)

__all__ = [
    "CommitId",
    "TreeEntry",
    "environment",
    "first_file_holding",
    "git",
    "list_tree",
    "read_blobs",
    "read_entries",
    "read_tree",
    "repository_root",
    "resolve_commit",
    "uncommitted",
]
