"""Find the test support that some tests reach, as someone who wants to bend it would.

This does not ask `verify.locking.support`: what that misses or spares is just what a review must try.
"""

from collections.abc import Collection, Iterable, Sequence

from riido.authoring.solved.go_files import GoParser, ParsedFile
from riido.authoring.solved.import_paths import folder_in
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout


class ModulePackages:
    """Who imports whom in a module."""

    def __init__(self, tree: Tree, module: str, parser: GoParser) -> None:
        self._tree = tree
        self._module = module
        self._parser = parser
        go_files = [name for name in tree if layout.is_code(name)]
        self._tests = [name for name in go_files if role(name) == "test"]
        self._sources = [name for name in go_files if role(name) == "source"]

    def tests_in(self, folders: Collection[str]) -> list[str]:
        return [name for name in self._tests if layout.folder_of(name) in folders]

    def sources_in(self, folders: Collection[str]) -> list[str]:
        return [name for name in self._sources if layout.folder_of(name) in folders]

    def imported_by(self, files: Iterable[ParsedFile]) -> set[str]:
        """The folders of the module that these files import."""
        folders = set()
        for file in files:
            for spec in file.imports():
                folder = folder_in(self._module, spec.path)
                if folder is not None:
                    folders.add(folder)
        return folders

    def _importing(self, path: str, names: Iterable[str]) -> set[str]:
        """Only files that hold the path's text are parsed to see whether they import it."""
        naming = [name for name in names if path.encode() in self._tree[name]]
        files = self._parser.valid_files(self._tree, naming)
        return {file.name for file in files if path in file.imported_names()}

    def _is_only_for_tests(self, folder: str, support: Collection[str]) -> bool:
        if self.tests_in([folder]):
            return False
        path = f"{self._module}/{folder}" if folder else self._module
        ordinary_code = [name for name in self._sources if name not in support]
        return not self._importing(path, ordinary_code)

    def support(self, tests: Sequence[ParsedFile]) -> set[str]:
        """Files that import `testing`, and those of packages that only tests and other support import."""
        found: set[str] = set()
        while True:
            users = [*tests, *self._parser.valid_files(self._tree, found)]
            folders = self.imported_by(users) | {test.folder for test in tests}
            grown = found | self._importing("testing", self.sources_in(folders))
            only_for_tests = [folder for folder in folders if self._is_only_for_tests(folder, grown)]
            grown.update(self.sources_in(only_for_tests))
            if grown == found:
                return found
            found = grown
