"""Who uses a file that is not Go: the code under test, or the tests."""

from collections.abc import Iterator
from typing import Literal

from riido.authoring.solved.go_files import GoParser
from riido.authoring.solved.roles import role
from riido.authoring.solved.trees import Tree
from riido.golang import layout
from riido.golang.facts import embeds
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain

User = Literal["source", "test"]


def _parts_from(folder: str, name: str) -> list[str]:
    """The parts of a file's name that code in the folder has to spell out."""
    return name.removeprefix(f"{folder}/").split("/")


class OtherFiles:
    def __init__(self, toolchain: Toolchain, tree: Tree) -> None:
        self._toolchain = toolchain
        self._tree = tree
        self._parser = GoParser(toolchain)
        self._code: dict[tuple[str, str], list[str]] = {}
        for name in filter(layout.is_code, tree):
            self._code.setdefault((role(name), layout.folder_of(name)), []).append(name)
        self._patterns: dict[tuple[User, str], list[str]] = {}

    def is_embedded(self, name: str, user: User) -> bool:
        def patterns_in(folder: str) -> list[str]:
            if (user, folder) not in self._patterns:
                beside = self._code.get((user, folder), [])
                self._patterns[user, folder] = embeds.find_patterns(
                    Toolbox(self._toolchain), self._tree, beside
                )
            return self._patterns[user, folder]

        return embeds.is_embedded(name, patterns_in)

    def is_compiled(self, name: str) -> bool:
        """Whether it is C or the like, beside Go source, or below a package that uses cgo."""
        if not name.endswith(layout.OTHER_SOURCES):
            return False
        if name.endswith((".S", ".sx", ".h", ".syso")) and ("source", layout.folder_of(name)) in self._code:
            return True
        for folder in layout.folders_above(name):
            if any(b'"C"' in self._tree[source] for source in self._code.get(("source", folder), ())):
                return True
        return False

    def _spelled_by(self, user: User, word: str) -> Iterator[tuple[str, set[str]]]:
        """For each Go file that holds the word: its folder, and the parts of the paths that it may spell."""
        holding = []
        for (kind, _), names in self._code.items():
            if kind == user:
                holding += [name for name in names if word.encode(errors="replace") in self._tree[name]]
        for file in self._parser.valid_files(self._tree, holding):
            literals = (token.text[1:-1] for token in file.outline.tokens if token.kind == "STRING")
            yield file.folder, {part for literal in literals for part in literal.split("/")}

    def is_named(self, name: str, user: User) -> bool:
        """Whether the strings of one Go file spell the path, from that file's folder or from the root."""
        last_part = name.rpartition("/")[2]
        for folder, spelled in self._spelled_by(user, last_part):
            if spelled.issuperset(_parts_from(folder, name)):
                return True
        return False

    def is_in_named_folder(self, name: str, user: User) -> bool:
        folder = layout.folder_of(name)
        return bool(folder) and self.is_named(folder, user)

    def is_packages_own(self, name: str) -> bool:
        """Whether source at or above the file embeds it, or names it or its folder."""
        if self.is_embedded(name, "source"):
            return True
        above = set(layout.folders_above(name))
        for path in filter(None, (name, layout.folder_of(name))):
            for folder, spelled in self._spelled_by("source", path.rpartition("/")[2]):
                if folder in above and spelled.issuperset(_parts_from(folder, path)):
                    return True
        return False
