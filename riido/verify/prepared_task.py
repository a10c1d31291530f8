"""A task made ready, once, for any number of candidates."""

import copy
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from riido.core.digests import key, tree_digest
from riido.core.limits import MIB
from riido.core.shipped import code_digest
from riido.core.special_files import SpecialFiles
from riido.core.text import printable
from riido.golang.build.project import Project
from riido.golang.build.settings import BuildSettings
from riido.golang.build.storage.trees import Changes, Layers
from riido.golang.facts import source_facts
from riido.golang.facts.source_facts import describe_texts
from riido.golang.layout import folder_of, is_code, is_go_mod
from riido.golang.modules import go_mod, go_work
from riido.golang.modules.module_tree import ModuleTree, Root
from riido.golang.testing.selection import ALL_TESTS, Selection
from riido.golang.toolchain.releases import Toolchain
from riido.patch.apply import Edits
from riido.patch.hunks import PatchMismatch
from riido.sandbox import Limits
from riido.task.build_needs import BuildNeeds
from riido.task.definition import Definition, Shape
from riido.task.loading import Draft
from riido.task.sources import base_tree
from riido.verify import limits
from riido.verify.candidate import module_changes, reading
from riido.verify.candidate.clashes import Clashes
from riido.verify.candidate.declarations import Version, changed, identity
from riido.verify.candidate.mutable import MutableFiles
from riido.verify.candidate.scope import Scope, SortedChanges
from riido.verify.rules import CheckFailed
from riido.verify.verdict import Diagnostic


def _settings(definition: Definition, needs: BuildNeeds) -> BuildSettings:
    return BuildSettings(
        packages=definition.packages,
        modules=needs.modules or [""],
        uses_go_work=needs.workspace,
        has_stand_in=bool(definition.source.go_mod),
        tags=definition.tags or [],
        race=definition.race,
        c_compiler=needs.c_compiler,
        c_tools=needs.c_tools or [],
    )


def _in_newest_language(toolchain: Toolchain, name: str, text: bytes) -> bytes:
    edit = go_mod.with_language if is_go_mod(name) else go_work.with_language
    return edit(toolchain, text, toolchain.language)


def _files_with_language(tree: ModuleTree, settings: BuildSettings) -> Iterator[str]:
    """The go.mod of each tested module, and its go.work, whose go line may not be the older."""
    for module in settings.modules:
        yield Root(module).named("go.mod")
        if settings.uses_go_work and (root := tree.root_of(module)).is_workspace:
            yield root.named("go.work")


def _layers(draft: Draft, toolchain: Toolchain, settings: BuildSettings) -> Layers:
    source = base_tree(draft, toolchain.release)
    hidden = {name: data for name, data in draft.contract.items() if is_code(name)}
    laid = {name: data for name, data in draft.contract.items() if name not in hidden}
    if draft.definition.language == "toolchain":
        for name in source.keys() & _files_with_language(ModuleTree.of(toolchain, source), settings):
            laid[name] = _in_newest_language(toolchain, name, source[name])
    return Layers(source, laid, hidden)


class ContractNames(NamedTuple):
    """The names that the contract declares in one folder, apart from those that it leaves as they were."""

    added: set[str]
    changed: set[str]


class PreparedTask:
    """Thread-safe."""

    def __init__(
        self, draft: Draft, toolchain: Toolchain, source_digest: str, needs: BuildNeeds, special: SpecialFiles
    ) -> None:
        self._draft = draft
        self.needs = needs
        self.definition = definition = draft.definition
        self.shape = definition.shape or Shape()
        layout = [
            source_digest,
            tree_digest(draft.contract),
            tree_digest(definition.source.stand_ins()),
            *sorted(filter(is_code, draft.contract)),
        ]
        settings = _settings(definition, needs)
        if definition.language == "toolchain":
            layout += [code_digest(), toolchain.identity, repr(settings)]
        self._mutable = MutableFiles(definition.mutable)
        self.project = project = Project(
            toolchain,
            key(*layout),
            lambda: _layers(draft, toolchain, settings),
            settings=settings,
            special=special,
            offer=partial(module_changes.of_reference, draft.reference, self._mutable),
        )
        self._set_support([])
        self.is_plain = False
        self.selection = ALL_TESTS
        if definition.language == "toolchain":
            self.language = toolchain.language
        else:
            self.language = project.module_trees[0].go_mod(settings.modules[0]).language
        seconds = definition.timeout_seconds
        self.limits = Limits(seconds, 3 * seconds, memory_bytes=definition.memory_mib * MIB)
        self._contract_names: dict[str, ContractNames] = {}
        self._originals: dict[str, source_facts.FileFacts] = {}

    def _set_support(self, support: list[str]) -> None:
        self.support = support
        is_whole_module = self.definition.scope == "module"
        self.scope = Scope(
            self.project, [*self._draft.contract], self._mutable, support, is_whole_module=is_whole_module
        )
        self._used_by_tests: dict[tuple[str, str], set[str]] = {}
        self._reference: SortedChanges | None = None
        source = self.project.source
        contract = self._draft.contract
        self.support_files = [
            name for name in source if name.endswith(".go") and self.scope.support_holding(name)
        ]
        added = [name for name in contract if name.endswith(".go") and name not in source]
        # The code under test may not use their names.
        self.secret_files = [*self.support_files, *added]
        self._clashes: Clashes | None = None

    def with_support(self, support: list[str]) -> "PreparedTask":
        """The same task, where these files and packages belong to the contract."""
        other = copy.copy(self)
        other._set_support(support)  # noqa: SLF001
        return other

    def on_plain_path(self) -> "PreparedTask":
        """The same task, built by the go command."""
        other = copy.copy(self)
        other.is_plain = True
        return other

    def running(self, selection: Selection) -> "PreparedTask":
        """The same task, where only these tests run."""
        other = copy.copy(self)
        other.selection = selection
        return other

    def in_language(self, changes: Changes) -> Changes:
        """With `language = "toolchain"`, a candidate's go.mod gets the go line that the source's got."""
        if self.definition.language != "toolchain":
            return changes
        raised = {}
        for name, text in changes.items():
            if text and name in self.project.laid:
                raised[name] = _in_newest_language(self.project.toolchain, name, text)
        return {**changes, **raised}

    @property
    def reference(self) -> SortedChanges:
        if self._reference is None:
            self._reference = self.read(self._draft.reference)
        return self._reference

    @property
    def clashes(self) -> Clashes:
        if self._clashes is None:
            project = self.project
            self._clashes = Clashes(
                project.toolbox, project.go_mods, project.source, project.hidden, self.reference.taken
            )
        return self._clashes

    def describe(
        self, folder: Path, names: Iterable[str], **options: bool
    ) -> dict[str, source_facts.FileFacts]:
        toolbox = self.project.toolbox
        names = list(names)
        requests = [source_facts.FileRequest(f"{toolbox.inside(folder)}/{name}", **options) for name in names]
        return dict(zip(names, source_facts.describe_files(toolbox, requests), strict=True))

    def originals(self, names: Iterable[str]) -> dict[str, source_facts.FileFacts]:
        """Facts about those of the files that the base has."""
        names = [name for name in names if name in self.project.source]
        appends = bool(self.shape.append_function)
        options = {"format": appends or self.definition.format == "changed", "keep_formatted": appends}
        missing = [name for name in names if name not in self._originals]
        self._originals.update(self.describe(self.project.source.folder, missing, **options))
        return {name: self._originals[name] for name in names}

    def _test_files_in(self, folder: str) -> dict[str, source_facts.FileFacts]:
        """The Go files that judge a candidate. One of the contract's replaces the source's of that name."""
        tests: dict[str, source_facts.FileFacts] = {}
        for layer in self.project.source, self.project.hidden:
            beside = (name for name in layer if folder_of(name) == folder)
            chosen = (name for name in beside if name.endswith(".go") and self.scope.judges(name))
            tests |= self.describe(layer.folder, chosen, predeclared=True)
        return tests

    def used_by_tests(self, folder: str, package: str) -> set[str]:
        """The predeclared names that test files inside the package use."""
        if (folder, package) not in self._used_by_tests:
            used: set[str] = set()
            own: set[str] = set()
            for file in self._test_files_in(folder).values():
                if file.package == package:
                    used.update(file.predeclared)
                    own.update(each.name for each in file.declarations if not each.receiver)
            self._used_by_tests[folder, package] = used - own
        return self._used_by_tests[folder, package]

    @property
    def changed_by_reference(self) -> dict[str, list[str]]:
        """The declarations that the reference changes, in each Go file of the source."""
        source = self.project.source
        taken = self.reference.taken
        texts = {
            name: text for name, text in taken.items() if text and name.endswith(".go") and name in source
        }
        name = key("changed", tree_digest(texts))
        find = partial(self._changed_declarations, texts)
        return self.project.recall_or_make(name, dict[str, list[str]], find)

    def _changed_declarations(self, texts: Mapping[str, bytes]) -> dict[str, list[str]]:
        found = {}
        before = self.originals(texts)
        for name, file in describe_texts(self.project.toolbox, texts).items():
            old = Version(self.project.source[name], before[name])
            new = Version(texts[name], file)
            found[name] = [identity(each) for each in changed(old, new)]
        return found

    def contract_names(self, folder: str) -> ContractNames:
        if folder not in self._contract_names:
            source = self.project.source
            hidden = self.project.hidden
            here = self.describe(hidden.folder, (name for name in hidden if folder_of(name) == folder))
            before = {name: Version(source[name], file) for name, file in self.originals(here).items()}
            names: set[str] = set()
            for name, file in here.items():
                names.update(map(identity, changed(before.get(name), Version(hidden[name], file))))
            old = {identity(each) for version in before.values() for each in version.facts.declarations}
            self._contract_names[folder] = ContractNames(added=names - old, changed=names & old)
        return self._contract_names[folder]

    def _edits(self, given: reading.Candidate, also_wanted: Container[str] = ()) -> Edits:
        def matters(name: str) -> bool:
            return name in also_wanted or self.scope.matters(name)

        try:
            return reading.read(self.project.source, given, matters, self.project.special.links)
        except PatchMismatch as mismatch:
            faults = [Diagnostic(message=printable(str(mismatch)))]
            raise CheckFailed("read", "patch_does_not_apply", faults) from mismatch

    def read(self, given: reading.Candidate) -> SortedChanges:
        edits = self._edits(given)
        # Only the candidate's code tells which of its new files have to be read.
        if embedded := self.scope.newly_embedded(edits):
            edits = self._edits(given, embedded)
        # A clone of the source itself has no stand-in.
        for name in self.definition.source.stand_ins():
            if name in edits and edits[name] is None:
                del edits[name]
        found = self.scope.sort(edits, embedded)
        place = os.fspath(given) if isinstance(given, Path) else "the candidate"
        limits.TAKEN_FILES.check(len(found.taken), place)
        for name, data in found.taken.items():
            if data and name.endswith(".go"):
                limits.GO_FILE.check(len(data), name)
        return found
