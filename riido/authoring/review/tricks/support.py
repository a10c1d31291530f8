"""Find the test support that some tests reach, as someone who wants to bend it would.

This does not ask `verify.locking.support`: what that misses or spares is just what a review must try.
"""

from collections.abc import Collection, Iterable, Sequence

from riido.authoring.solved.go_files import GoParser, ParsedFile
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.modules.go_mod import GoMods


class ModulePackages:
    """Who imports whom in the modules of a source."""

    def __init__(self, tree: Tree, go_mods: GoMods, parser: GoParser) -> None:
        self._tree = tree
        self._go_mods = go_mods
        self._parser = parser
        go_files = [name for name in tree if layout.is_code(name)]
        self._tests = [name for name in go_files if role(name) == "test"]
        self._sources = [name for name in go_files if role(name) == "source"]
        folders = set(map(layout.folder_of, self._sources))
        self._folder_of_path = {go_mods.import_path(folder): folder for folder in sorted(folders)}

    def tests_in(self, folders: Collection[str]) -> list[str]:
        return [name for name in self._tests if layout.folder_of(name) in folders]

    def sources_in(self, folders: Collection[str]) -> list[str]:
        return [name for name in self._sources if layout.folder_of(name) in folders]

    def imported_by(self, files: Iterable[ParsedFile]) -> set[str]:
        """The folders of the source that these files import."""
        folders = set()
        for file in files:
            for spec in file.imports():
                folder = self._folder_of_path.get(spec.path)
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
        path = self._go_mods.import_path(folder)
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
