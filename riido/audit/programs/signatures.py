"""The Go types of the sources, from the compiler's export data. No candidate runs, not even its `init`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from riido.audit.formats.plan import AuditBuild, Program
from riido.audit.programs.generating import GO_SOURCES, variables
from riido.core import cache, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord
from riido.golang import command
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Job, Mount


class GoType(ForeignRecord):
    """Other types are named by their place in the table."""

    name: str
    kind: str
    length: int = 0
    # A function's parameters, a map's key and element, or the one element of another container.
    parts: list[int] = Field(default_factory=list)
    results: list[int] = Field(default_factory=list)
    fields: dict[str, int] = Field(default_factory=dict)


class SourceSignature(NamedTuple):
    # The number of the source's program, and that program's table of types.
    program: int
    types: Sequence[GoType]
    function: GoType


class _TypeTable(ForeignRecord):
    types: list[GoType]
    # The place of each source's own type.
    roots: list[int]


def _read_table(reader: cache.Entry, program: Program, archive: Path) -> _TypeTable:
    argv = ["/reader/signatures", "/main.a", *variables(len(program.sources))]
    given = {"/main.a": archive.read_bytes()}
    job = Job(argv, [Mount(reader.path, "/reader")], limits=command.LIMITS, files=given)
    return records.parse(command.must_run(job, "read the sources' types").stdout, _TypeTable)


def read(toolchain: Toolchain, build: AuditBuild, archives: Iterable[Path]) -> dict[str, SourceSignature]:
    """`archives` has the compiled main package of each program."""
    reader = command.own_program(toolchain, GO_SOURCES, "./signatures")
    found = {}
    for number, (program, archive) in enumerate(zip(build.programs, archives, strict=True)):
        table = _read_table(reader, program, archive)
        for source, root in zip(program.sources, table.roots, strict=True):
            function = table.types[root]
            if function.kind != "func":
                message = f"the source {source!r} is a {function.name}"
                raise Refusal("not_a_function", message, "Name a function as its `function`.")
            found[source] = SourceSignature(number, table.types, function)
    return found
