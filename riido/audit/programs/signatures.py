"""The Go types of the sources, from the compiler's export data. No candidate runs, not even its `init`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.audit.formats.plan import AuditBuild
from riido.audit.programs.generating import GO_SOURCES, variable
from riido.audit.values import GoType
from riido.core import records
from riido.core.errors import Refusal
from riido.core.records import Record
from riido.golang import command
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Job, Mount


class SourceSignature(NamedTuple):
    program: int
    types: Sequence[GoType]
    function: GoType


class _TypeTable(Record):
    types: list[GoType]
    roots: list[int]


def read(toolchain: Toolchain, build: AuditBuild, archives: Iterable[Path]) -> dict[str, SourceSignature]:
    """`archives` has the compiled main package of each program."""
    reader, found = command.own_program(toolchain, GO_SOURCES, "./signatures"), {}
    for number, (program, archive) in enumerate(zip(build.programs, archives, strict=True)):
        argv = ["/reader/signatures", "/main.a", *map(variable, range(len(program.sources)))]
        job = Job(
            argv,
            [Mount(reader.path, "/reader")],
            limits=command.LIMITS,
            files={"/main.a": archive.read_bytes()},
        )
        answer = records.parse(command.must_run(job, "read the sources' types").stdout, _TypeTable)
        for source, root in zip(program.sources, answer.roots, strict=True):
            if (function := answer.types[root]).kind != "func":
                message = f"the source {source!r} is a {function.name}"
                raise Refusal("not_a_function", message, "Name a function as its `function`.")
            found[source] = SourceSignature(number, answer.types, function)
    return found
