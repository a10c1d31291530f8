"""Choose what to build of each package's tests, given those that are to run."""

from collections.abc import Iterable, Mapping

from riido.core.lazy import lazy
from riido.golang.build.binaries import testmain, unused_tests
from riido.golang.build.binaries.target import Target
from riido.golang.build.binaries.unused_tests import Unused
from riido.golang.build.plan import Binary, CompilePlan
from riido.golang.build.project import Project
from riido.golang.build.storage.workspaces import Workspace
from riido.golang.facts.source_facts import FileFacts
from riido.golang.testing.selection import Selection

# A binary for a few tests alone is built in vain if they pass, so it must spare this much source.
_WORTH_A_BUILD_BYTES = 32_000


def _size(unused: Unused) -> int:
    return sum(function.size for function in unused)


class Targets:
    """`files` describes the changed Go files."""

    def __init__(
        self,
        project: Project,
        workspace: Workspace,
        plan: CompilePlan,
        files: Mapping[str, FileFacts],
        selection: Selection,
    ) -> None:
        self._project = project
        self._workspace = workspace
        self._plan = plan
        self._files = files
        self._selection = selection
        self.declared = {binary.package: testmain.tests(binary.main) for binary in plan.binaries}

    def selected(self, package: str) -> frozenset[str] | None:
        """The top-level tests that run. None stands for all."""
        return self._selection.among(package, self.declared.get(package, ()))

    def has_tests_to_run(self, package: str) -> bool:
        return self.selected(package) != frozenset()

    @lazy
    def _mentioned(self) -> set[str]:
        texts = (self._workspace.changes[name] or b"" for name in self._files)
        return {name for text in texts for name in unused_tests.names_in(text)}

    def _unused(self, binary: Binary, running: Iterable[str]) -> Unused:
        running = set(running)
        # A dot import brings in names, which may clash with those of the tests.
        has_dot_import = any(each.alias == "." for file in self._files.values() for each in file.imports)
        if has_dot_import or running == testmain.functions(binary.main):
            return frozenset()
        removable = unused_tests.removable(self._project, self._plan, binary)
        unused = unused_tests.unused(removable, running, self._mentioned)
        other_texts = {*self._workspace.rewritten, *self._workspace.changes}
        return frozenset(each for each in unused if self._project.real_name(each.file) not in other_texts)

    def _whole(self, binary: Binary) -> Target:
        selected = self.selected(binary.package)
        running = self.declared[binary.package] if selected is None else selected
        return Target(binary, self._unused(binary, running), self.has_tests_to_run(binary.package))

    def whole(self) -> list[Target]:
        return list(map(self._whole, self._plan.binaries))

    def within(self, selection: Selection) -> list[Target]:
        """Only the binaries that hold these tests."""
        targets = []
        for binary in self._plan.binaries:
            if running := selection.among(binary.package, self.declared[binary.package]):
                target = self._whole(binary)
                unused = self._unused(binary, running)
                if _size(unused) - _size(target.unused) >= _WORTH_A_BUILD_BYTES:
                    target = target._replace(unused=unused)
                targets.append(target)
        return targets
