"""What a tree holds besides the content of its files."""

from pydantic import Field

from riido.core.records import SparseRecord


class SpecialFiles(SparseRecord):
    """Names are relative to the tree's root."""

    # Symbolic links that stay inside the tree, each with its target as it is written.
    links: dict[str, str] = Field(default_factory=dict)
    executables: list[str] = Field(default_factory=list)
