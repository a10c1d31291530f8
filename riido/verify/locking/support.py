"""Find a module's test support: code outside `_test.go` files that is there to judge.

That is a file which imports `testing`, and a package with no tests of its own that only tests, or
other test support, import. A package that nothing imports is no test support. Nor is a public package
through which tests in another folder reach the change: it is what they test.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from riido.golang.layout import folder_of, is_code, is_test
from riido.verify.candidate.imports import own_packages
from riido.verify.prepared_task import PreparedTask

_PRIVATE_OR_HELPFUL = re.compile(
    r"(?:^|/)(?:internal|vendor)(?:/|$)|test|mock|fake|stub|fixture|golden|assert|expect|helper|harness"
    r"|(?:^|/)(?:cases|check|checks|verify|want)(?:/|$)"
)


class GoFile(NamedTuple):
    name: str
    imports_testing: bool
    # The folders of the module's own packages that it imports.
    imported: set[str]


def read_imports(prepared: PreparedTask) -> list[GoFile]:
    """Every Go file of the source and the contract, and the reference's version of those that it changes."""
    project = prepared.project
    reference = prepared.reference.taken
    own = own_packages(project)

    def matters(name: str) -> bool:
        is_fixed_copy = project.is_vendored(name) and not prepared.scope.is_mutable(name)
        return is_code(name) and not is_fixed_copy

    described = [*prepared.describe(project.source.folder, filter(matters, project.source)).items()]
    described += prepared.describe(project.hidden.folder, project.hidden).items()
    with project.workspace(reference) as workspace:
        present = (name for name, data in reference.items() if data is not None)
        described += prepared.describe(workspace.tree, filter(matters, present)).items()
    found = []
    for name, file in described:
        paths = {each.path for each in file.imports}
        found.append(GoFile(name, "testing" in paths, own.folders_at(paths)))
    return found


def under_test(files: Collection[GoFile], changed: Collection[str]) -> list[str]:
    """The module's root, and the public packages that import a changed one, as `folder/`."""
    code = [file for file in files if not is_test(file.name)]
    reaching = {folder_of(name) for name in changed}
    while more := {folder_of(file.name) for file in code if file.imported & reaching} - reaching:
        reaching |= more
    helpful = {folder_of(file.name) for file in code if file.imports_testing}
    public = (folder for folder in reaching - helpful if not _PRIVATE_OR_HELPFUL.search(folder))
    return [f"{folder}/" for folder in {"", *public}]


def _packages(files: Collection[GoFile], helpers: Collection[str], spared: Collection[str]) -> set[str]:
    importers: dict[str, set[str]] = {}
    for file in files:
        for folder in file.imported:
            importers.setdefault(folder, set()).add(file.name)
    tested = {folder_of(file.name) for file in files if is_test(file.name)}
    untested = {folder_of(file.name) for file in files} - tested
    waiting = {folder for folder in untested if folder in importers and f"{folder}/" not in spared}
    found: set[str] = set()

    def judges(name: str) -> bool:
        return is_test(name) or name in helpers or folder_of(name) in found

    while more := {folder for folder in waiting - found if all(map(judges, importers[folder]))}:
        found |= more
    return found


def find(files: Collection[GoFile], source: Collection[str], spared: Collection[str] = ()) -> list[str]:
    """Files by name, and packages as `folder/`. What is `spared` counts as ordinary code."""
    without_testing = {file.name for file in files if not file.imports_testing}
    helpers = {file.name for file in files if not is_test(file.name)} - without_testing - {*spared}
    packages = _packages(files, helpers, spared) & {folder_of(name) for name in source}
    alone = (name for name in helpers if name in source and folder_of(name) not in packages)
    return sorted([*alone, *(f"{folder}/" for folder in packages)])


def touched(prepared: PreparedTask, changed: Iterable[str]) -> list[str]:
    """Those parts of a task's test support that hold a changed file."""
    return sorted({part for name in changed if (part := prepared.scope.support_holding(name))})
