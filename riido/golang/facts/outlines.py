"""A Go file's tokens and top-level declarations, from Go's own scanner and parser."""

from collections.abc import Mapping
from dataclasses import dataclass

from riido.core import records
from riido.core.errors import Refusal
from riido.golang.facts.source_facts import Declaration, Mention, as_files
from riido.golang.toolbox import Overrun, Toolbox
from riido.golang.toolchain.releases import Toolchain


@dataclass(slots=True)
class Token:
    """`kind` is go/token's name, such as `IDENT` or `+`. A semicolon that Go inserts has the text "\\n"."""

    kind: str
    text: str
    offset: int
    line: int


@dataclass
class Outline:
    """A file that does not parse has only its `errors`."""

    package: str
    errors: tuple[Mention, ...] = ()
    tokens: tuple[Token, ...] = ()
    declarations: tuple[Declaration, ...] = ()


def outline(toolchain: Toolchain, sources: Mapping[str, bytes]) -> dict[str, Outline]:
    if not sources:
        return {}
    toolbox = Toolbox(toolchain)
    with as_files(toolbox, sources.values()) as paths:
        try:
            answer = toolbox.ask({"outlines": paths})
        except Overrun as error:
            raise Refusal("limit_exceeded", f"Go source is too complex to parse ({error.ending})") from error
    outlines = records.parse(answer, dict[str, list[Outline]])["outlines"]
    return dict(zip(sources, outlines, strict=True))
