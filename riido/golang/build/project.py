"""A module made ready, once, for many builds of changed copies."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache as remembered
from functools import cached_property, partial
from pathlib import Path

from riido.core import cache, special_files
from riido.core.cache.uses import Uses
from riido.core.digests import key
from riido.core.shipped import code_digest
from riido.core.special_files import SpecialFiles
from riido.golang import c_tools
from riido.golang.build.plan import Binary
from riido.golang.build.settings import BuildSettings
from riido.golang.build.storage.store import BuiltFiles, ObjectStore, RecordStore
from riido.golang.build.storage.trees import ChangedTree, Changes, Layers, StoredLayers
from riido.golang.build.storage.workspaces import Workspace, Workspaces
from riido.golang.command import ENVIRONMENT
from riido.golang.facts import embeds
from riido.golang.modules import go_mod, go_work, patterns
from riido.golang.modules.go_mod import GoMod, GoMods
from riido.golang.modules.go_work import GoWork
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.modules.pinned import PinnedModules
from riido.golang.testing.testrun import BuiltTests
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain
from riido.sandbox import Mount


def _read_go_mod(answers: RecordStore, toolchain: Toolchain, text: bytes) -> GoMod:
    return answers.recall_or_make(key("go.mod", text), GoMod, partial(go_mod.read, toolchain, text))


def _read_go_work(answers: RecordStore, toolchain: Toolchain, text: bytes) -> GoWork:
    return answers.recall_or_make(key("go.work", text), GoWork, partial(go_work.read, toolchain, text))


class Project:
    def __init__(
        self,
        toolchain: Toolchain,
        name: str,
        load: Callable[[], Layers],
        *,
        settings: BuildSettings,
        special: SpecialFiles,
        offer: Callable[[Mapping[str, bytes]], Changes],
    ) -> None:
        """`name` must differ whenever the layers do.

        Given the source, `offer` returns changes to its modules. What those require is at hand too.
        """
        self.toolchain = toolchain
        self.settings = settings
        self.race = settings.race
        self.special = special
        self.toolbox = Toolbox(toolchain, host_programs=settings.uses_c)

        self._layers = layers = StoredLayers(name, load, special.executables)
        self.source, self.laid, self.hidden = layers.source, layers.laid, layers.hidden
        self.visible_layer = layers.visible_layer
        self.visible: Mapping[str, bytes] = ChainMap(self.laid, self.source)  # type: ignore[arg-type]

        # Each store's scope is what its keys leave out. riido's code chooses the tools' flags and the driver.
        tools = key(code_digest(), toolchain.identity)
        compiler = key(tools, *settings.flags, repr(settings.c_compiler), *settings.c_tools)
        store = partial(ObjectStore.shared, uses=Uses(layers.entry, tools[:16]))
        self.library = store(key("library", compiler))
        self.store = BuiltFiles(store(key("built", compiler)))
        # For answers that hold for any project, under a name that says all that they depend on.
        self.answers = RecordStore(store(key("answers", tools)))
        own = RecordStore(store(key(tools, name, repr(settings), repr(special))))
        self.recall, self.remember, self.recall_or_make = own.recall, own.remember, own.recall_or_make

        self.offered = offer(self.source)
        self.read_go_mod = remembered(partial(_read_go_mod, self.answers, toolchain))
        read_go_work = remembered(partial(_read_go_work, self.answers, toolchain))
        self.go_mods = GoMods(ChangedTree(self.source, self.offered), self.read_go_mod)
        # The modules as the source has them, and last as they are with the offered changes.
        self.module_trees = [ModuleTree(self.visible, self.read_go_mod, read_go_work)]
        if self.offered:
            changed = ChangedTree(self.visible, self.offered)
            self.module_trees.append(ModuleTree(changed, self.read_go_mod, read_go_work))
        self.patterns = patterns.by_root(
            self.module_trees[-1], settings.modules, settings.packages, uses_go_work=settings.uses_go_work
        )
        self.roots = list(self.patterns)
        pins = [tree.pins(root) for tree in self.module_trees for root in self.roots]
        self.has_dependencies = any(pins)
        self.modules = PinnedModules(toolchain, pins)
        # Whether any test that can start a program may start the go command, and so needs every module.
        self.may_call_go = False
        self._workspaces = Workspaces(layers, special, self.roots)
        cache.trim_when_due()

    def is_intact(self) -> bool:
        """If not, opening the project again repairs it. The stores check each file as they hand it out."""
        return self._layers.entry.is_intact() and self.modules.is_intact()

    def real_name(self, name: str) -> str:
        """The name that this one comes to through the tree's symbolic links."""
        if not self.special.links:
            return name
        real = special_files.resolve(self.special.links, name)
        return name if real is None else real

    @cached_property
    def links_to(self) -> dict[str, list[str]]:
        """For each file or folder that links lead to, those links."""
        found: dict[str, list[str]] = {}
        for link in self.special.links:
            found.setdefault(self.real_name(link), []).append(link)
        return found

    def text_of(self, name: str) -> bytes | None:
        """An unchanged file as the compiler sees it."""
        name = self.real_name(name)
        if name in self.hidden:
            return self.hidden[name]
        return self.visible.get(name)

    @cached_property
    def built_modules(self) -> set[str]:
        """The folders of all modules of the source that a build may read."""
        found: set[str] = set()
        for tree in self.module_trees:
            found.update(*map(tree.folders_built_from, self.roots))
        return found

    def is_vendored(self, name: str) -> bool:
        return any(name.startswith(root.named("vendor/")) for root in self.roots)

    @cached_property
    def _needs_vendor_flag(self) -> bool:
        """A stand-in that requires nothing leaves the dependencies to vendor/, whatever its go line."""
        if not self.settings.has_stand_in or self.roots != [Root("")] or self.has_dependencies:
            return False
        tree = self.module_trees[0]
        is_from_before_modules = tree.has_vendor(Root("")) and "vendor/modules.txt" not in tree.files
        return is_from_before_modules and not tree.go_mod("").requirements

    def go_settings(self, root: int = 0) -> dict[str, str]:
        """The variables, besides riido's usual ones, under which a go command loads the same modules.

        Tags are left out, since `go test -tags` does not hand them on either.
        """
        found = {}
        if self.roots[root].is_workspace:
            # The go command then looks for the go.work, so a module in a temporary folder stands alone.
            found["GOWORK"] = ""
        if self._needs_vendor_flag:
            found["GOFLAGS"] = f"{ENVIRONMENT['GOFLAGS']} -mod=vendor"
        if self.settings.c_compiler:
            found |= c_tools.variables(self.settings.c_compiler, self.settings.c_tools)
            del found["PATH"]
        return found

    def compiler_mounts(self) -> list[Mount]:
        """For a C compiler outside the system's folders. What it links needs its libraries too."""
        if not self.settings.uses_c:
            return []
        return c_tools.mounts(self.settings.c_compiler, self.settings.c_tools)

    def embed_patterns(self, names: Sequence[str]) -> list[str]:
        """The `//go:embed` patterns in these Go files of the source."""
        find = partial(embeds.find_patterns, self.toolbox, self.source, names)
        return self.recall_or_make(key("embeds", *names), list[str], find)

    def workspace(self, changes: Changes) -> AbstractContextManager[Workspace]:
        return self._workspaces.opened(changes)

    def built_tests(self, workspace: Workspace, binary: Binary, program: Path) -> BuiltTests:
        if self.may_call_go and "os/exec" in binary.linked:
            modules = self.modules.whole_mounts()
        else:
            modules = self.modules.mounts(self.modules.providing(binary.linked))
        return BuiltTests(
            program,
            binary.package,
            binary.folder,
            tree=workspace.tree,
            changed_files=workspace.changes,
            goroot=self.toolchain.root,
            modules=modules,
            race=self.race,
            uses_c_library=self.settings.uses_c,
            go_settings=self.go_settings(binary.root),
            compiler=self.compiler_mounts(),
        )
