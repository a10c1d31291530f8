"""A plan of what to compile and link. `planning` derives it from the go command's account of a module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from riido.golang import layout
from riido.golang.build.problems import BuildProblem
from riido.golang.command import SOURCE


def path_of(identifier: str) -> str:
    """A unit's import path. A package compiled again for another's tests has that one's name in brackets."""
    return identifier.partition(" [")[0]


def is_for_tests(identifier: str) -> bool:
    return ".test]" in identifier


class External(NamedTuple):
    """A package that no candidate can change."""

    path: str
    # The number of the project's root, from which the go command finds it.
    root: int
    # Differs whenever the version of its module, or of any that it is built from, does.
    key: str


@dataclass
class Unit:
    """One call of the compiler. Its folder is a path in the sandbox, and its files are relative to that."""

    path: str
    folder: str
    root: int
    language: str
    files: list[str]
    # Only the go command builds these three: Go that imports "C", the C beside that, and assembly or objects.
    cgo_files: list[str]
    c_sources: list[str]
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
    def go_files(self) -> list[str]:
        return [*self.files, *self.cgo_files]

    @property
    def sources(self) -> list[str]:
        return [self.named(file) for file in (*self.go_files, *self.c_sources, *self.other_sources)]

    @property
    def inputs(self) -> list[str]:
        return [*self.sources, *map(self.named, self.embedded_files)]

    @property
    def has_tests(self) -> bool:
        return any(map(layout.is_test_file, self.files))


@dataclass
class Binary:
    """One call of the linker, which makes a package's test binary."""

    package: str
    folder: str
    root: int
    # The source of its main package, and what that imports.
    main: str
    imports: dict[str, str]
    # Every package in it, in the form of a unit's `imports`.
    linked: dict[str, str]
    godebug: str
    build_info: str


@dataclass
class CompilePlan:
    # If the go command could not load the packages, the plan holds these and nothing else.
    problems: list[BuildProblem]
    units: dict[str, Unit]
    binaries: list[Binary]
    # Units that must compile although no test binary holds them.
    untested: list[str]
    external: dict[str, External]
    # Whether the module uses something that only the go command knows how to build.
    needs_go_command: bool
    # The folders, in the module cache, that the go command must see to build it.
    modules: list[str] = field(default_factory=list)

    def units_of(self, binary: Binary) -> list[Unit]:
        return [self.units[name] for name in binary.linked.values() if name in self.units]

    @classmethod
    def failed(cls, problems: list[BuildProblem]) -> "CompilePlan":
        return cls(sorted(problems), units={}, binaries=[], untested=[], external={}, needs_go_command=False)

    @classmethod
    def joined(cls, plans: Sequence["CompilePlan"]) -> "CompilePlan":
        """One plan for several roots, whose identifiers all differ."""
        if problems := {problem for plan in plans for problem in plan.problems}:
            return cls.failed(list(problems))
        return cls(
            problems=[],
            units={name: unit for plan in plans for name, unit in plan.units.items()},
            binaries=[binary for plan in plans for binary in plan.binaries],
            untested=[name for plan in plans for name in plan.untested],
            external={name: package for plan in plans for name, package in plan.external.items()},
            needs_go_command=any(plan.needs_go_command for plan in plans),
            modules=sorted({folder for plan in plans for folder in plan.modules}),
        )
