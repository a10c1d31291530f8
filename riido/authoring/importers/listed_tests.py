"""Find the packages of the tests that a row lists. Most rows give a test's name alone."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from riido.authoring.importers.commands import TestCommands
from riido.authoring.solved import modules
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.modules.module_tree import ModuleTree
from riido.golang.toolchain.releases import Toolchain

_NAME = r"(?:Test|Example|Fuzz)\w*(?:/.*)?"
# A subtest's own name may hold `::`, so the package is the shortest start that will do.
LOOKS_LIKE_GO = re.compile(rf"(?:(\S*?)::)??({_NAME})")
_TEST_FUNCTION = re.compile(rb"(?m)^func[ \t]+((?:Test|Example|Fuzz)[^\s(]*)[ \t]*\(")


class ListedTest(NamedTuple):
    # As `required_tests` has it: `Name`, or `import/path Name`.
    entry: str
    # Those that declare the test that the row means.
    files: list[str]


def _narrowed(files: list[str], *preferences: Callable[[str], bool]) -> list[str]:
    """Apply each preference that leaves some file."""
    for is_preferred in preferences:
        files = list(filter(is_preferred, files)) or files
    return files


def files_of(tests: Iterable[ListedTest]) -> list[str]:
    return sorted({name for test in tests for name in test.files})


class TestFinder:
    def __init__(
        self,
        toolchain: Toolchain,
        tree: Tree,
        changed: Collection[str],
        commands: TestCommands,
        module_if_none: str,
    ) -> None:
        """`tree` has both of the row's patches, which touch the files `changed`.

        `module_if_none` is the likeliest import path of a source that has no go.mod.
        """
        self._toolchain = toolchain
        self._commands = commands
        self.module_if_none = module_if_none
        self._tree = tree
        self._changed = changed
        self._touched_folders = set(map(layout.folder_of, changed))
        self._touched_modules = {modules.holding(name, self._tree) for name in changed}
        self._declaring: dict[str, list[str]] = {}
        for name, text in self._tree.items():
            if layout.is_test_file(name) and layout.is_code(name) and role(name) == "test":
                for function in _TEST_FUNCTION.findall(text):
                    self._declaring.setdefault(function.decode(errors="replace"), []).append(name)

    @cached_property
    def _modules(self) -> ModuleTree:
        return ModuleTree.of(self._toolchain, self._tree)

    def _import_path(self, name: str) -> str:
        root = modules.holding(name, self._tree)
        module = self._modules.go_mod(root).path if self._modules.has_module(root) else self.module_if_none
        return posixpath.normpath(f"{module}/{layout.folder_of(name).removeprefix(root)}")

    def _is_run(self, name: str) -> bool:
        return self._commands.run_package(layout.folder_of(name))

    def _is_changed(self, name: str) -> bool:
        return name in self._changed

    def _is_in_touched_module(self, name: str) -> bool:
        return modules.holding(name, self._tree) in self._touched_modules

    def _is_in_touched_folder(self, name: str) -> bool:
        return layout.folder_of(name) in self._touched_folders

    def _in_package(self, package: str, test: str, files: list[str]) -> ListedTest:
        """A row names a package by its import path, its folder or the test's file."""
        place = posixpath.normpath(package)
        for name in files:
            if place in (self._import_path(name), layout.folder_of(name) or ".", name):
                return ListedTest(f"{self._import_path(name)} {test}", [name])
        return ListedTest(f"{package} {test}", [])

    def find(self, listed: str, *, is_fail_to_pass: bool) -> ListedTest:
        """Of namesakes, those are meant that the row's command runs, and that are nearest to its change."""
        parts = LOOKS_LIKE_GO.fullmatch(listed)
        if parts is None:
            return ListedTest(listed, [])
        package, test = parts.groups()
        files = self._declaring.get(test.partition("/")[0], [])
        if package:
            return self._in_package(package, test, files)
        is_nearest = self._is_changed if is_fail_to_pass else self._is_in_touched_folder
        return ListedTest(test, _narrowed(files, self._is_run, self._is_in_touched_module, is_nearest))
