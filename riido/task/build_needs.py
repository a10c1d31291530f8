"""What a lock found that a task's build needs, besides Go itself."""

from riido.core.records import SparseRecord


class BuildNeeds(SparseRecord):
    # The packages, outside Go's own library, that are built differently with cgo. If any is, cgo is on.
    cgo: list[str] | None = None
    # The name of the C compiler that built them.
    c_compiler: str | None = None
    # The other programs that they need, such as g++ and pkg-config.
    c_tools: list[str] | None = None
    # The folders of the modules that are tested, unless that is the root's module alone.
    modules: list[str] | None = None
    # Whether the source's go.work is used.
    workspace: bool = False


# Validating it would build the record's schema as this module loads.
NOTHING_MORE = BuildNeeds.model_construct()
