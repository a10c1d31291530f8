"""The build tags that solved work needs, and the packages that Go builds with them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, islice

from riido.authoring.solved.roles import role
from riido.authoring.solved.scope import folder_of_package
from riido.authoring.solved.split import SolvedWork
from riido.authoring.solved.trees import Tree
from riido.golang import constraints, layout
from riido.golang.toolchain.releases import Toolchain

# For one constraint. Each costs a run of the go command.
_MOST_COMBINATIONS = 32


def _code(tree: Tree, names: Iterable[str]) -> dict[str, bytes]:
    """Those of the files that Go compiles, if their constraints hold."""
    go_files = (name for name in names if name in tree and layout.is_code(name))
    return {name: tree[name] for name in go_files if role(name) in ("source", "test")}


def _smallest_first(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for size in range(1, len(words) + 1):
        yield from combinations(words, size)


class Tags:
    """Asks the go command what it would build of the solved tree."""

    def __init__(self, toolchain: Toolchain, work: SolvedWork, *, race: bool) -> None:
        self._toolchain = toolchain
        self._work = work
        self._tree = work.solved | work.contract
        self._implied = ["race"] if race else []

    def _built(self, files: Tree, tags: Collection[str]) -> set[str]:
        return constraints.built(self._toolchain, files, [*tags, *self._implied])

    def _extended(self, tags: set[str], wanted: Tree, changed: Tree) -> set[str]:
        """Add the fewest tags that bring in each wanted file, and push out no changed one."""
        for name, expression in constraints.expressions(self._toolchain, wanted).items():
            words = [word for word in constraints.custom_tags(expression) if word not in tags]
            if not words:
                continue
            built = self._built(changed, tags)
            if name in built:
                continue
            for added in islice(_smallest_first(words), _MOST_COMBINATIONS):
                if {name, *built} <= self._built(changed, {*tags, *added}):
                    tags = {*tags, *added}
                    break
        return tags

    def _tests(self, named_files: Collection[str]) -> dict[str, bytes]:
        """Where only data changes, any test of the touched packages may be the one that reads it."""
        if tests := _code(self._tree, [*self._work.contract, *named_files]):
            return tests
        folders = set(map(folder_of_package, self._work.packages()))
        beside = (name for name in self._tree if layout.folder_of(name) in folders)
        return _code(self._tree, filter(layout.is_test_file, beside))

    def choices(self, given: Collection[str], named_files: Collection[str]) -> list[list[str]]:
        """The sets of tags that are worth a lock, with the likeliest first.

        A row's command has `given` tags, and `named_files` hold the tests that it lists. A tag of the
        source comes second to those of the tests, as it may only mark a tool or a variant. Last comes
        no new tag at all, since tagged tests often need a server.
        """
        tests = self._tests(named_files)
        sources = _code(self._tree, self._work.reference)
        changed = tests | sources
        least = set(filter(constraints.is_custom_tag, given))
        for_tests = self._extended(least, tests, changed)
        for_all = self._extended(for_tests, sources, changed)
        found = [for_all]
        if for_all != for_tests and self._built(sources, for_tests):
            found.insert(0, for_tests)
        if least not in found and self._built(tests, least):
            found.append(least)
        return [sorted(tags) for tags in found]

    def built_packages(self, packages: Sequence[str], tags: Collection[str]) -> list[str]:
        """`./...` passes over a folder of which Go builds no file, but to name that folder is an error."""
        folders = set(map(folder_of_package, packages))
        files = _code(self._tree, (name for name in self._tree if layout.folder_of(name) in folders))
        plain = (name for name, text in files.items() if not constraints.may_be_constrained(name, text))
        certain = set(map(layout.folder_of, plain))
        doubtful = {name: text for name, text in files.items() if layout.folder_of(name) not in certain}
        built = certain | set(map(layout.folder_of, self._built(doubtful, tags)))
        return [
            package for package in packages if folder_of_package(package) in built or package.endswith("...")
        ]
