"""Facts about Go files and packages, from Go's own parser and type checker (the Go in `program/`).

The answers are dataclasses, which cost a verdict less than records to define and to read.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ConfigDict, with_config

from riido.core import cache, files, records
from riido.golang.toolbox import Toolbox


@dataclass
class Mention:
    """A name, or a message, at a line."""

    name: str
    line: int
    file: str = ""


@dataclass
class Use(Mention):
    """A name of another package, or one that the file `secret` declares. A method is no function here."""

    is_function: bool = False
    secret: str = ""


@dataclass
class Import:
    """Its alias is "" if it has none."""

    path: str
    alias: str
    line: int


@dataclass
class Directive:
    """A comment that the toolchain obeys, such as `go:embed a.txt`, without its slashes."""

    text: str
    line: int


@dataclass
class Declaration:
    """A top-level name. `start` and `end` are byte offsets; `signature` comes with an outline only."""

    name: str
    kind: str
    receiver: str
    signature: str
    start: int
    end: int
    line: int
    end_line: int


@with_config(ConfigDict(val_json_bytes="base64"))
@dataclass
class FileFacts:
    """A file that does not parse has only its `errors`."""

    package: str
    # The least Go version that the file's build constraint asks for, such as `go1.22`.
    go_version: str
    # The first line that gofmt would change, or 0.
    unformatted: int
    errors: tuple[Mention, ...] = ()
    imports: tuple[Import, ...] = ()
    directives: tuple[Directive, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    # The file names that line directives give.
    line_files: tuple[Mention, ...] = ()
    predeclared: tuple[str, ...] = ()
    formatted: bytes = b""
    preamble: bytes = b""

    def header(self) -> list[object]:
        """All of the file that the go command's own decisions depend on."""
        imports = sorted({each.path for each in self.imports})
        return [self.package, self.preamble, imports, [each.text for each in self.directives]]


@dataclass
class Write:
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


@dataclass
class FunctionFacts:
    """The function that a request's `signature` names, and whether it has that signature."""

    line: int
    end_line: int
    matches: bool
    calls: tuple[Mention, ...] = ()
    constructs: tuple[Mention, ...] = ()


@dataclass
class PackageFacts:
    """What the examined files of a package do."""

    errors: tuple[Mention, ...] = ()
    uses: tuple[Use, ...] = ()
    # Those of all its files, examined or not.
    imports: tuple[str, ...] = ()
    # The names that a command's other files use, if it imports flag and reflect.
    elsewhere: tuple[str, ...] = ()
    writes: tuple[Write, ...] = ()
    function: FunctionFacts | None = None


class FileRequest(NamedTuple):
    # Where the tools see the file.
    path: str
    # Whether to fill `unformatted`, `formatted` and `predeclared`, each of which takes time.
    format: bool = False
    keep_formatted: bool = False
    predeclared: bool = False


class PackageRequest(NamedTuple):
    """See packageRequest in program/packages.go."""

    path: str
    language: str
    files: list[str]
    examine: list[str]
    secret: list[str]
    archives: dict[str, str]
    signature: str


@contextmanager
def as_files(toolbox: Toolbox, texts: Iterable[bytes]) -> Iterator[list[str]]:
    """Write texts to throwaway files, and yield where the tools see each."""
    numbered = {str(number): text for number, text in enumerate(texts)}
    with cache.scratch() as folder:
        files.write_tree(folder, numbered)
        yield [toolbox.inside(folder / name) for name in numbered]


def describe_files(toolbox: Toolbox, requests: Sequence[FileRequest]) -> list[FileFacts]:
    if not requests:
        return []
    asked = [
        {
            "Path": request.path,
            "Format": request.format,
            "KeepFormatted": request.keep_formatted,
            "Predeclared": request.predeclared,
        }
        for request in requests
    ]
    return records.parse(toolbox.ask({"files": asked}), dict[str, list[FileFacts]])["files"]


def describe_texts(toolbox: Toolbox, texts: Mapping[str, bytes]) -> dict[str, FileFacts]:
    if not texts:
        return {}
    with as_files(toolbox, texts.values()) as paths:
        described = describe_files(toolbox, [FileRequest(path) for path in paths])
    return dict(zip(texts, described, strict=True))


def describe_package(toolbox: Toolbox, request: PackageRequest) -> PackageFacts:
    return records.parse(toolbox.ask({"package": request._asdict()}), dict[str, PackageFacts])["package"]
