"""All that decides how a project's files are built, besides those files and the toolchain."""

from collections.abc import Sequence
from typing import NamedTuple


class BuildSettings(NamedTuple):
    # Patterns from the tree's root. None stands for all packages of the modules.
    packages: Sequence[str] | None = None
    # The folders of the modules that are tested.
    modules: Sequence[str] = ("",)
    uses_go_work: bool = False
    # Whether the root's go.mod is the task's own, and not the source's.
    has_stand_in: bool = False
    tags: Sequence[str] = ()
    race: bool = False
    # With a C compiler's name, cgo is on. It may need other programs too.
    c_compiler: str | None = None
    c_tools: Sequence[str] = ()

    @property
    def uses_c(self) -> bool:
        """The race detector is linked through cgo."""
        return self.race or self.c_compiler is not None

    @property
    def flags(self) -> list[str]:
        """Those for the go command."""
        flags = []
        if self.race:
            flags.append("-race")
        if self.tags:
            flags.append(f"-tags={','.join(self.tags)}")
        return flags
