"""Facts about Go source, from Go's own parser and type checker (the program in `facts/`)."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct

from riido.core import cache, files
from riido.core.errors import Refusal
from riido.golang.toolbox import Overrun, Toolbox
from riido.golang.toolchain.releases import Toolchain


class Mention(Struct):
    name: str
    line: int
    file: str = ""


class Use(Mention):
    """A name of another package, or one that the file `secret` declares. A method is no function here."""

    is_function: bool = False
    secret: str = ""


class Import(Struct):
    path: str
    alias: str
    line: int


class Directive(Struct):
    text: str
    line: int


class Declaration(Struct):
    """A top-level name. `start` and `end` are byte offsets; `signature` comes with an outline only."""

    name: str
    kind: str
    receiver: str
    signature: str
    start: int
    end: int
    line: int
    end_line: int


class FileFacts(Struct):
    package: str
    # The least Go version that the file's build constraint asks for, such as `go1.22`.
    go_version: str
    # The first line that gofmt would change, or 0.
    unformatted: int
    errors: Sequence[Mention] = ()
    imports: Sequence[Import] = ()
    directives: Sequence[Directive] = ()
    declarations: Sequence[Declaration] = ()
    # The file names that line directives give.
    line_files: Sequence[Mention] = ()
    predeclared: Sequence[str] = ()
    formatted: bytes = b""
    preamble: bytes = b""

    def header(self) -> list[object]:
        """All of the file that the go command's own decisions depend on."""
        imports = sorted({each.path for each in self.imports})
        return [self.package, self.preamble, imports, [each.text for each in self.directives]]


class Write(Struct):
    """A place where the package-level variable `package.name`, or what it refers to, may change."""

    package: str
    name: str
    file: str
    line: int
    # "" for an assignment, or the function that gets a reference as `argument`.
    via: str
    argument: int
    certain: bool
    # Its address is taken here, and then written through, handed to `via`, or lost from sight.
    escapes: bool


class FunctionFacts(Struct):
    line: int
    end_line: int
    matches: bool
    calls: Sequence[Mention] = ()
    constructs: Sequence[Mention] = ()


class PackageFacts(Struct):
    errors: Sequence[Mention] = ()
    uses: Sequence[Use] = ()
    # Those of all its files, examined or not.
    imports: Sequence[str] = ()
    # The names that a command's other files use, if it imports flag and reflect.
    elsewhere: Sequence[str] = ()
    writes: Sequence[Write] = ()
    function: FunctionFacts | None = None


class Token(Struct):
    """`kind` is go/token's name, such as `IDENT` or `+`. A semicolon that Go inserts has the text "\\n"."""

    kind: str
    text: str
    offset: int
    line: int


class Outline(Struct):
    package: str
    errors: Sequence[Mention] = ()
    tokens: Sequence[Token] = ()
    declarations: Sequence[Declaration] = ()


class FileRequest(Struct, rename="pascal"):
    path: str
    format: bool = False
    keep_formatted: bool = False
    predeclared: bool = False


class PackageRequest(Struct, rename="pascal"):
    path: str
    language: str
    files: list[str]
    examine: list[str]
    secret: list[str]
    archives: dict[str, str]
    signature: str


class _Answer(Struct):
    files: Sequence[FileFacts] = ()
    package: PackageFacts = msgspec.field(default_factory=PackageFacts)
    outlines: Sequence[Outline] = ()


def _ask(toolbox: Toolbox, **request: object) -> _Answer:
    return msgspec.json.decode(toolbox.ask(request), type=_Answer)


def describe_files(toolbox: Toolbox, requests: Sequence[FileRequest]) -> Sequence[FileFacts]:
    return _ask(toolbox, files=requests).files if requests else ()


def describe_package(toolbox: Toolbox, request: PackageRequest) -> PackageFacts:
    return _ask(toolbox, package=request).package


def outline(toolchain: Toolchain, sources: Mapping[str, bytes]) -> dict[str, Outline]:
    """Return each file's tokens and top-level declarations, or its syntax errors."""
    toolbox = Toolbox(toolchain)
    with cache.scratch() as folder:
        files.write_tree(folder, {str(index): source for index, source in enumerate(sources.values())})
        try:
            answer = _ask(toolbox, outlines=[toolbox.inside(folder / str(i)) for i in range(len(sources))])
        except Overrun as error:
            raise Refusal("limit_exceeded", f"Go source is too complex to parse ({error.ending})") from error
    return dict(zip(sources, answer.outlines, strict=True))
