"""Make the task of one row."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from riido.authoring import making
from riido.authoring.importers import row_source
from riido.authoring.importers.language import NOT_GO
from riido.authoring.importers.listed_tests import ListedTest, TestFinder, files_of
from riido.authoring.importers.rows import DatasetRow
from riido.authoring.making import NamedTests, TaskSettings
from riido.authoring.prompts import drafting
from riido.authoring.solved import provenance, scope, stand_ins, trees
from riido.authoring.solved.split import SolvedWork, split, split_as_given
from riido.authoring.solved.trees import Snapshot
from riido.core.errors import Refusal
from riido.core.progress import stage
from riido.core.text import first_few
from riido.golang import layout
from riido.golang.toolchain import releases
from riido.golang.toolchain.releases import Toolchain

# The benchmarks let a candidate change any file. These three are mutable only by name.
_ANY_FILE = ("*", "go.mod", "go.sum", "go.work")
# They set no limit on memory, and suites such as a database's need more than a task's default.
_PUBLISHED_MEMORY_MIB = 8192
_MOST_NAMED = 5


class _States(NamedTuple):
    """A row's source as the task starts, with the fix, and with the test patch too."""

    before: Snapshot
    fixed: Snapshot
    after: Snapshot

    @property
    def test_files(self) -> set[str]:
        """Those that only the test patch changes."""
        return _changed(self.fixed, self.after) - _changed(self.before, self.fixed)


def _patched(snapshot: Snapshot, patch: str, name: str) -> Snapshot:
    try:
        return snapshot.patched(patch.encode())
    except Refusal as error:
        raise Refusal("patch_does_not_apply", f"the row's {name}: {error.message}") from error


def _changed(before: Snapshot, after: Snapshot) -> set[str]:
    return {*trees.changed(before.files, after.files), *trees.changed_links(before, after)}


def _states(row: DatasetRow, committed: Snapshot) -> _States:
    before, fixed = committed, _patched(committed, row.patch, "patch")
    if row.patch_adds_bug:
        before, fixed = fixed, before
        if before.special.links != fixed.special.links:
            raise Refusal("unsupported_change", "the row's patch makes its bug by changing a link")
    return _States(before, fixed, _patched(fixed, row.test_patch, "test patch"))


def _finder(toolchain: Toolchain, row: DatasetRow, states: _States) -> TestFinder:
    changed = _changed(states.before, states.after)
    module = f"github.com/{row.revisions[-1].repo}"
    return TestFinder(toolchain, states.after.files, changed, row.commands, module)


def _require_declared(row: DatasetRow, must_fix: Sequence[ListedTest]) -> None:
    if absent := [name for name, test in zip(row.fail_to_pass, must_fix, strict=True) if not test.files]:
        message = f"with the row's patches, no test file declares {first_few(absent, _MOST_NAMED)}"
        raise Refusal("required_test_missing", message)


def _divided(
    toolchain: Toolchain, states: _States, tests: Collection[str], settings: TaskSettings
) -> SolvedWork:
    divide = split_as_given if settings.as_published else split
    try:
        return divide(toolchain, states.before, states.after, tests)
    except Refusal as error:
        has_go = any(map(layout.is_code, _changed(states.before, states.fixed)))
        if error.code == "no_source_change" and not has_go:
            raise Refusal(NOT_GO, "the row's patch changes nothing that Go builds or reads") from error
        raise


def _without_unrun_tests(work: SolvedWork, packages: Collection[str]) -> SolvedWork:
    """A test patch may reach packages in which the row lists no test."""
    folders = set(map(scope.folder_of_package, packages))
    contract = {}
    for name, content in work.contract.items():
        is_test_code = layout.is_test_file(name) and layout.is_code(name)
        if not is_test_code or layout.folder_of(name) in folders:
            contract[name] = content
    return work._replace(contract=contract or work.contract)


def _entries(tests: Sequence[ListedTest]) -> list[str]:
    return sorted({test.entry for test in tests})


def _published_keys(row: DatasetRow, must_fix: list[ListedTest], listed: list[ListedTest]) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "mutable": list(_ANY_FILE),
        "memory_mib": _PUBLISHED_MEMORY_MIB,
        "run": "required",
        "required_tests": _entries(listed),
        "essential_tests": _entries(must_fix),
    }
    if row.commands.patterns:
        keys["tags"] = list(row.commands.tags) or None
    return keys


def make(row: DatasetRow, clones: Path | None, settings: TaskSettings, destination: Path) -> None:
    """The source is the whole repository, since the row's patch and its predictions name files from there."""
    stage("getting the source")
    source = row_source.find(row.revisions, clones)
    states = _states(row, Snapshot.of_commit(source.clone.path, source.commit))
    stage("dividing the patches")
    toolchain = releases.find(settings.go)
    finder = _finder(toolchain, row, states)
    must_fix = [finder.find(name, is_fail_to_pass=True) for name in row.fail_to_pass]
    listed = must_fix + [finder.find(name, is_fail_to_pass=False) for name in row.pass_to_pass]
    _require_declared(row, must_fix)
    # A row with no test patch is judged by tests that the source already has.
    tests = states.test_files if row.test_patch.strip() else set(files_of(must_fix))
    work = _divided(toolchain, states, tests, settings)
    packages = scope.touched_packages(files_of(listed), states.after.files)
    if settings.as_published:
        work = _without_unrun_tests(work, packages)
    else:
        packages = sorted({*work.packages(), *packages})
    work, module_files = stand_ins.settle(work, finder.module_if_none, settings.go, packages, tests)
    bug = {"patch": row.patch} if row.patch_adds_bug else {}
    keys = {
        "id": destination.name,
        "source": {"git": source.address, "commit": source.commit, **bug, **module_files},
        "packages": packages,
        "format": "off",
        "origin": {"repository": source.repo, **provenance.licence(work.base), "dataset": row.dataset},
    }
    statement = row.statement
    if settings.as_published:
        keys |= _published_keys(row, must_fix, listed)
    else:
        statement = drafting.quoted(statement.replace("\r\n", "\n"))
    named = NamedTests(_entries(must_fix), files_of(must_fix), row.commands.tags)
    making.make(destination, work, statement, settings, keys, named=named)
