"""Give an agent its starting point: the source, with no contract, reference or history."""

from pathlib import Path

from riido.core import files, git
from riido.patch.diffs import commit_tree
from riido.task import special_files
from riido.task.loading import Draft
from riido.task.sources import base_tree


def checkout(task: Draft, folder: Path) -> None:
    """Make `folder`, which must be new or empty, a repository of one commit."""
    tree = base_tree(task)
    special = special_files.of_source(task)

    def fill(place: Path) -> None:
        files.write_tree(place, tree)
        special.write_to(place)
        commit_tree(place, tree, special)
        git.git(place, "read-tree", "main")
        git.git(place, "update-index", "-q", "--refresh", check=False)

    if folder.is_dir() and not any(folder.iterdir()):
        fill(folder)
    else:
        with files.new_folder(folder) as draft:
            fill(draft)
