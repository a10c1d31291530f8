"""How the modules of one tree relate: workspaces, replacements by folders, and vendor folders."""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from riido.golang import layout
from riido.golang.modules import go_mod, go_work
from riido.golang.modules.go_mod import GoMod
from riido.golang.modules.go_work import GoWork
from riido.golang.toolchain.releases import Toolchain

# From this version on, the go command uses a vendor folder without being told to.
_VENDOR_BY_DEFAULT = [1, 14]


class Root(NamedTuple):
    """Where the go command runs: the folder of a module that stands alone, or of a go.work."""

    folder: str
    is_workspace: bool = False

    def named(self, file: str) -> str:
        return posixpath.join(self.folder, file)


class Pins(NamedTuple):
    """The files that decide which modules a root needs."""

    root: Root
    files: Mapping[str, bytes]
    # The paths of a workspace's own modules.
    members: Sequence[str] = ()
    # Each module's path, with that of the published module which stands in for it.
    replacements: Sequence[tuple[str, str]] = ()


def _from(folder: str, written: str) -> str:
    """The name of a path that a file in the folder gives. It may lie outside the tree."""
    name = posixpath.normpath(posixpath.join(folder, written))
    return "" if name == "." else name


def _is_for_workspace(modules_txt: bytes) -> bool:
    """`go work vendor` marks its list so, in the first line."""
    line = modules_txt.partition(b"\n")[0]
    return line.startswith(b"## ") and b"workspace" in [word.strip() for word in line[3:].split(b";")]


class ModuleTree:
    """Each go.mod and go.work is read when it is first needed. One that is missing says nothing."""

    def __init__(
        self,
        tree: Mapping[str, bytes],
        read_go_mod: Callable[[bytes], GoMod],
        read_go_work: Callable[[bytes], GoWork],
    ) -> None:
        self.files = tree
        self._read_go_mod = read_go_mod
        self._read_go_work = read_go_work

    @classmethod
    def of(cls, toolchain: Toolchain, tree: Mapping[str, bytes]) -> "ModuleTree":
        return cls(tree, partial(go_mod.read, toolchain), partial(go_work.read, toolchain))

    def has_module(self, folder: str) -> bool:
        return posixpath.join(folder, "go.mod") in self.files

    def go_mod(self, folder: str) -> GoMod:
        return self._read_go_mod(self.files.get(posixpath.join(folder, "go.mod"), b""))

    def go_work(self, folder: str) -> GoWork:
        return self._read_go_work(self.files.get(posixpath.join(folder, "go.work"), b""))

    def nearest_workspace(self, folder: str) -> Root | None:
        """That of the go.work which the go command finds from a folder."""
        for above in folder, *layout.folders_above(folder):
            if posixpath.join(above, "go.work") in self.files:
                return Root(above, is_workspace=True)
        return None

    def root_of(self, module: str) -> Root:
        """The nearest workspace, if it uses the module. Any other module builds only with GOWORK=off."""
        workspace = self.nearest_workspace(module)
        if workspace and module in self.main_modules(workspace):
            return workspace
        return Root(module)

    def main_modules(self, root: Root) -> list[str]:
        """Their folders. A go.work may name one that the tree lacks."""
        if not root.is_workspace:
            return [root.folder]
        return [_from(root.folder, written) for written in self.go_work(root.folder).uses]

    def folders_built_from(self, root: Root) -> set[str]:
        """The main modules, and the folders that they or the go.work put in place of other modules."""
        found = set(self.main_modules(root))
        for module in self.main_modules(root):
            found.update(_from(module, written) for written in self.go_mod(module).local_replacements)
        if root.is_workspace:
            replacements = self.go_work(root.folder).local_replacements
            found.update(_from(root.folder, written) for written in replacements)
        return found

    def missing_replacements(self, module: str) -> list[str]:
        """The folders, as they are written, that stand in for a required module and hold none here."""
        read = self.go_mod(module)
        needed = [written for path, written in read.replaced_by_folders if path in read.required_paths]
        return [written for written in needed if not self.has_module(_from(module, written))]

    def has_vendor(self, root: Root) -> bool:
        start = root.named("vendor/")
        return any(name.startswith(start) for name in self.files)

    def uses_vendor(self, root: Root) -> bool:
        """As setDefaultBuildMod decides, in cmd/go/internal/modload."""
        if not self.has_vendor(root):
            return False
        version = self.go_work(root.folder).go if root.is_workspace else self.go_mod(root.folder).go
        is_for_workspace = _is_for_workspace(self.files.get(root.named("vendor/modules.txt"), b""))
        return go_mod.version_numbers(version) >= _VENDOR_BY_DEFAULT and is_for_workspace == root.is_workspace

    def _requires_others(self, root: Root) -> bool:
        if not root.is_workspace:
            # No spelling of a requirement lacks the word. If it is only in a comment, nothing is fetched.
            return b"require" in self.files.get(root.named("go.mod"), b"")
        # A module may require a neighbour at a version that was never published.
        modules = [self.go_mod(folder) for folder in self.main_modules(root)]
        required = {path for module in modules for path in module.required_paths}
        return not required <= {module.path for module in modules}

    def _sum_files(self, root: Root) -> Iterable[str]:
        yield from (posixpath.join(folder, "go.sum") for folder in self.main_modules(root))
        if root.is_workspace:
            yield root.named("go.work.sum")

    def _replacements(self, root: Root) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        for folder in self.main_modules(root):
            # No spelling of a replacement lacks the arrow.
            if b"=>" in self.files.get(posixpath.join(folder, "go.mod"), b""):
                found += self.go_mod(folder).replaced_by_modules
        if root.is_workspace:
            found += self.go_work(root.folder).replaced_by_modules
        return found

    def pins(self, root: Root) -> Pins | None:
        """None if the root needs no module from outside the tree."""
        if not self._requires_others(root) or self.uses_vendor(root):
            return None
        names = [*filter(layout.is_go_mod, self.files), *self._sum_files(root)]
        members = []
        if root.is_workspace:
            names.append(root.named("go.work"))
            members = [self.go_mod(folder).path for folder in self.main_modules(root)]
        texts = {name: self.files[name] for name in names if name in self.files}
        return Pins(root, texts, members, self._replacements(root))
