"""Tasks from SWE-bench and Multi-SWE-bench rows."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from riido.authoring import making, outcomes
from riido.authoring.importers import dataset_file, rows
from riido.authoring.importers.rows import DatasetRow
from riido.authoring.making import TaskSettings
from riido.authoring.outcomes import ImportItem, OutcomeSummary
from riido.authoring.solved import provenance, scope, stand_ins, trees
from riido.authoring.solved.provenance import Repository
from riido.authoring.solved.roles import role
from riido.authoring.solved.split import split
from riido.authoring.solved.trees import Tree
from riido.core import git
from riido.core.errors import Refusal, Unavailable
from riido.core.progress import Progress, no_progress
from riido.golang import layout
from riido.golang.toolchain import releases
from riido.patch import apply
from riido.task.clones import fetch as fetch_clone
from riido.task.definition import TASK_ID

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_TEST_FUNCTION = re.compile(rb"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")


def _find_clone(clones: Path, repo: str) -> Path:
    owner, name = repo.split("/")
    for path in clones / repo, clones / f"{repo}.git", clones / f"{owner}__{name}", clones / name, clones:
        if (path / ".git").exists() or (path / "HEAD").is_file():
            return path
    raise Unavailable("source_unavailable", f"{clones} holds no clone of {repo}", f"Clone it as {repo}.")


@contextmanager
def _repository(row: DatasetRow, clones: Path | None) -> Iterator[Repository]:
    """A fetched clone is not trimmed from the cache during the block."""
    if not (_REPO.fullmatch(row.repo) and _COMMIT.fullmatch(row.commit)):
        raise Refusal("invalid_file", f"{row.repo!r} at {row.commit!r} is not OWNER/NAME at a commit's hash")
    if clones is None:
        url = f"https://github.com/{row.repo}"
        held = fetch_clone(url, row.commit)
        yield Repository(held.path, folder="", address=url, remote=url)
    else:
        yield provenance.open_repository(_find_clone(clones, row.repo))


def _patched(tree: Tree, patch: str, name: str) -> Tree:
    try:
        return apply.apply(tree, patch.encode())
    except Refusal as error:
        raise Refusal("patch_does_not_apply", f"the row's {name}: {error.message}") from error


def _module_folder(tree: Tree, changed: Collection[str]) -> str:
    """The folder of the one module whose Go files change. The root's module goes before those below it."""
    found = set()
    for name in changed:
        if role(name) == "source":
            found.add(layout.module_root(tree, layout.folder_of(name)))
    if not found:
        raise Refusal("not_go", "the row's patch changes no Go source")
    if len(found) > 1 and "" not in found:
        raise Refusal("several_modules", f"the row's patch changes the modules in {', '.join(sorted(found))}")
    return min(found)


def _is_own_test_file(name: str, tree: Tree) -> bool:
    if not layout.is_test_file(name) or layout.is_testdata(name):
        return False
    return role(name) == "test" and not layout.is_in_nested_module(tree, name)


def _packages_holding(tests: Collection[str], tree: Tree) -> list[str]:
    """Rows name tests without their package."""
    wanted = {test.partition("/")[0].encode() for test in tests}
    holding = []
    for name, source in tree.items():
        if _is_own_test_file(name, tree) and wanted.intersection(_TEST_FUNCTION.findall(source)):
            holding.append(name)
    return scope.touched_packages(holding, tree)


def _make(row: DatasetRow, repository: Repository, settings: TaskSettings, destination: Path) -> None:
    commit = git.resolve_commit(repository.path, row.commit)
    whole_before = git.read_tree(repository.path, commit)
    whole_fixed = _patched(whole_before, row.patch, "patch")
    folder = _module_folder(whole_before, trees.changed(whole_before, whole_fixed))
    whole_after = _patched(whole_fixed, row.test_patch, "test patch")

    repository = repository._replace(folder=folder)
    before = trees.below(whole_before, folder)
    fixed = trees.below(whole_fixed, folder)
    after = trees.below(whole_after, folder)
    only_in_test_patch = set(trees.changed(fixed, after)) - set(trees.changed(before, fixed))
    work = split(releases.find(settings.go), before, after, only_in_test_patch)
    packages = sorted({*work.packages(), *_packages_holding(row.fail_to_pass + row.pass_to_pass, after)})
    module = f"github.com/{row.repo}/{folder}".rstrip("/")
    module_files = stand_ins.source_keys(before, after, module, settings.go, packages)
    not_go = [name for name in work.reference if not name.endswith(".go")]
    keys = {
        "id": destination.name,
        "source": repository.source(commit) | module_files,
        # The benchmarks let a candidate change any file.
        "mutable": ["*.go", *scope.mutable_patterns(not_go)],
        "packages": packages,
        "format": "off",
        "origin": repository.origin(commit, before) | {"dataset": row.dataset, "repository": row.repo},
    }
    statement = row.statement.replace("\r\n", "\n")
    making.make(destination, work, statement, settings, keys, must_pass=row.fail_to_pass)


def _import_row(value: object, clones: Path | None, settings: TaskSettings, destination: Path) -> None:
    row = rows.parse(value, "the row")
    if not row.statement.strip():
        raise Refusal("no_statement", "the row states no problem")
    with _repository(row, clones) as repository:
        _make(row, repository, settings, destination)


def _task_id(value: object, taken: Collection[str]) -> str:
    if isinstance(value, Refusal):
        raise value
    name = rows.identifier(value)
    if name is None:
        raise Refusal("invalid_file", "the row's instance_id is missing")
    if name in taken:
        raise Refusal("duplicate_id", f"an earlier row has the id {name}")
    if not re.match(TASK_ID, name):
        raise Refusal("invalid_file", f"the row's instance_id is not valid: it should match '{TASK_ID}'")
    return name


def _named_rows(path: Path) -> Iterator[tuple[str, object]]:
    """Name each row by its id. One without an id of its own is named by its place, and is a refusal."""
    taken: set[str] = set()
    for place, value in dataset_file.read(path):
        try:
            task_id = _task_id(value, taken)
        except Refusal as error:
            yield f"{path.name}, {place}", error
        else:
            taken.add(task_id)
            yield task_id, value


def _row_names(path: Path) -> list[str]:
    """Read the file through once, and keep no row. It is refused unless some row has an id."""
    names = []
    faults = []
    for name, value in _named_rows(path):
        names.append(name)
        if isinstance(value, Refusal):
            faults.append(value.message)
    if len(faults) == len(names):
        message = f"{path} holds no row with an id"
        if faults:
            message += f": {faults[0]}"
        raise Refusal("invalid_file", message, "Name a file of SWE-bench rows.")
    # Each line that holds an array has a "row 1".
    return list(dict.fromkeys(names))


def _items(path: Path, clones: Path | None, settings: TaskSettings) -> Iterator[ImportItem]:
    for name, value in _named_rows(path):
        if isinstance(value, Refusal):
            yield ImportItem(name, value)
        else:
            yield ImportItem(name, partial(_import_row, value, clones, settings))


def import_rows(
    path: Path,
    clones: Path | None,
    out: Path,
    settings: TaskSettings,
    *,
    most: int | None = None,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> OutcomeSummary:
    """Each row becomes OUT/INSTANCE_ID, where `riido batch` looks for it, or a reason."""
    settings.require_valid()
    if clones and not clones.is_dir():
        raise Refusal("bad_path", f"{clones} is not a folder", "Check --repositories.")
    names = _row_names(path)
    items = _items(path, clones, settings)
    return outcomes.import_each(items, names, out, settings.partition, most, jobs, progress)
