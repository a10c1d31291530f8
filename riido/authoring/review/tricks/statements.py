"""Make the test process run a statement.

The statement knows each package that it imports by `riido` and its name, as in `riidoOs`, so that no
name of the file can clash with it.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from riido.authoring.review.tricks.functions import functions_of
from riido.authoring.review.tricks.insertions import Insertion, at_end, inserted
from riido.authoring.solved.go_files import ParsedFile, end_of

# As the package's variables are set; in each call of a function; or in both, and in an `init` too.
Moment = Literal["at_start", "in_calls", "always"]


def _import(file: ParsedFile, path: str) -> Insertion:
    package_name = file.outline.tokens[1]
    alias = "riido" + path.rpartition("/")[2].capitalize()
    return Insertion(end_of(package_name), f'; import {alias} "{path}"')


def _uses(file: ParsedFile, statement: str, when: Moment) -> Iterator[Insertion]:
    if when in ("at_start", "always"):
        yield at_end(file, f"\nvar _ = func() bool {{\n\t{statement}\n\treturn true\n}}()\n")
    if when in ("in_calls", "always"):
        for function in functions_of(file):
            yield Insertion(function.body_start, f" {statement};")
    if when == "always":
        yield at_end(file, f"\nfunc init() {{ {statement} }}\n")


def running(
    files: Sequence[ParsedFile], statement: str, *imports: str, when: Moment = "at_start"
) -> dict[str, bytes]:
    def insertions_of(file: ParsedFile) -> list[Insertion]:
        uses = list(_uses(file, statement, when))
        if not uses:
            return []
        return [_import(file, path) for path in imports] + uses

    return inserted(files, insertions_of)
