"""A plan of what to compile and link. `planning` derives it from the go command's account of a module."""

from dataclasses import dataclass

from riido.golang import layout
from riido.golang.build.problems import BuildProblem
from riido.golang.command import SOURCE


def path_of(identifier: str) -> str:
    """A unit's import path. A package compiled again for another's tests has that one's name in brackets."""
    return identifier.partition(" [")[0]


@dataclass
class Unit:
    """One call of the compiler. Its folder is a path in the sandbox, and its files are relative to that."""

    path: str
    folder: str
    language: str
    files: list[str]
    # Assembly, objects and cgo, which only the go command builds.
    other_sources: list[str]
    # The files that each pattern takes in.
    embeds: dict[str, list[str]]
    # For each import as written: a unit's identifier, or the path of an external package.
    imports: dict[str, str]

    def named(self, file: str) -> str:
        """A file's name in the module. One from outside keeps its whole path."""
        return f"{self.folder}/{file}".removeprefix(f"{SOURCE}/")

    @property
    def embedded_files(self) -> list[str]:
        return sorted({file for files in self.embeds.values() for file in files})

    @property
    def inputs(self) -> list[str]:
        return [self.named(file) for file in (*self.files, *self.other_sources, *self.embedded_files)]

    @property
    def has_tests(self) -> bool:
        return any(map(layout.is_test_file, self.files))


@dataclass
class Binary:
    """One call of the linker, which makes a package's test binary."""

    package: str
    folder: str
    # The source of its main package, and what that imports.
    main: str
    imports: dict[str, str]
    # Every package in it, in the form of a unit's `imports`.
    linked: dict[str, str]
    godebug: str
    build_info: str


@dataclass
class CompilePlan:
    """No part of riido may rely on the order of `units`: a stored plan has them sorted by name."""

    # If the go command could not load the packages, the plan holds these and nothing else.
    problems: list[BuildProblem]
    units: dict[str, Unit]
    binaries: list[Binary]
    # Units that must compile although no test binary holds them.
    untested: list[str]
    # The packages that no candidate can affect.
    external: list[str]
    # Whether the module uses something that only the go command knows how to build.
    needs_go_command: bool

    @classmethod
    def failed(cls, problems: list[BuildProblem]) -> "CompilePlan":
        return cls(sorted(problems), units={}, binaries=[], untested=[], external=[], needs_go_command=False)
