"""Give an agent its starting point."""

from pathlib import Path

from riido.task import special_files
from riido.task.loading import Draft
from riido.task.sources import base_tree
from riido.task.starting_source import StartingSource


def source_of(task: Draft) -> StartingSource:
    return StartingSource(base_tree(task), special_files.of_source(task))


def checkout(task: Draft, folder: Path) -> None:
    """Make `folder`, which must be new or empty, a repository of one commit."""
    source_of(task).check_out(folder)
