"""With `scope = "module"`: set aside a candidate's changes to packages that the task does not build.

Agents leave programs such as `repro/main.go` behind. No test depends on those, so no check reads them.
"""

from collections.abc import Mapping
from contextlib import suppress

from riido.core.digests import key
from riido.core.errors import Unavailable
from riido.core.lazy import lazy
from riido.golang.facts.source_facts import describe_texts
from riido.golang.layout import folder_of, is_test_file
from riido.verify.candidate.imports import OwnPackages, own_packages
from riido.verify.candidate.scope import SortedChanges
from riido.verify.candidate_build import open_build
from riido.verify.prepared_task import PreparedTask
from riido.verify.rules import CheckFailed


class Strays:
    """Thread-safe."""

    def __init__(self, prepared: PreparedTask) -> None:
        self._prepared = prepared

    def _list_built(self) -> list[str]:
        prepared = self._prepared
        plan = None
        with suppress(CheckFailed), open_build(prepared, prepared.reference.taken, 1) as build:
            plan = build.plan
        if plan is None or plan.problems:
            message = "the go command cannot list the packages of the task's reference here"
            raise Unavailable("reference_fails", message, "Run `riido task check` on this machine.")
        # A Go file that tests embed is their data.
        names = [
            name for unit in plan.units.values() for name in (unit.sources if unit.has_tests else unit.inputs)
        ]
        go_files = [name for name in names if name.endswith(".go")]
        return sorted({*map(folder_of, go_files), *map(folder_of, map(prepared.project.real_name, go_files))})

    @lazy
    def _built(self) -> set[str]:
        """The folders of the packages that the go command builds for the reference's tests."""
        prepared = self._prepared
        project, reference = prepared.project, prepared.reference.taken
        texts = (part for name, text in reference.items() for part in (name, text or b""))
        name = key("built folders", repr(project.settings), *texts)
        return set(project.recall_or_make(name, list[str], self._list_built))

    @lazy
    def _own(self) -> OwnPackages:
        return own_packages(self._prepared.project)

    def _imported(self, built: set[str], taken: Mapping[str, bytes | None]) -> set[str]:
        """`built`, with the packages that the candidate's files there import, directly or not."""
        prepared = self._prepared
        texts: dict[str, dict[str, bytes]] = {}
        for name, text in taken.items():
            if text and name.endswith(".go"):
                texts.setdefault(folder_of(name), {})[name] = text
        found = set(built)
        reached, new = set(built), set[str]()
        while reached:
            changed = {name: text for folder in reached for name, text in texts.get(folder, {}).items()}
            names = (name for folder in new for name in prepared.scope.go_files_in(folder))
            unchanged = [name for name in names if name not in taken and not is_test_file(name)]
            files = describe_texts(prepared.project.toolbox, changed) | prepared.originals(unchanged)
            paths = {each.path for file in files.values() for each in file.imports}
            reached = new = self._own.folders_at(paths) - found
            found |= new
        return found

    def set_aside(self, found: SortedChanges) -> SortedChanges:
        prepared = self._prepared
        if prepared.definition.scope != "module":
            return found
        go_files = [name for name in (*found.taken, *found.opaque) if name.endswith(".go")]
        elsewhere = {folder_of(name) for name in go_files if not prepared.project.is_vendored(name)}
        solved = {folder_of(name) for name in prepared.reference.taken if name.endswith(".go")}
        elsewhere -= solved
        # Each step costs more than the one before it, and few candidates get past the first.
        if elsewhere:
            elsewhere -= self._built
        if elsewhere:
            elsewhere -= self._imported(self._built | solved, found.taken)
        strays = {name for name in go_files if folder_of(name) in elsewhere}
        return SortedChanges(
            taken={name: text for name, text in found.taken.items() if name not in strays},
            ignored=sorted([*found.ignored, *strays]),
            forbidden=found.forbidden,
            opaque={name: why for name, why in found.opaque.items() if name not in strays},
        )
