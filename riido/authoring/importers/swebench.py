"""Tasks from SWE-bench and Multi-SWE-bench rows."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from riido.authoring import making, outcomes
from riido.authoring.importers import dataset_file, rows
from riido.authoring.importers.rows import DatasetRow
from riido.authoring.making import NamedTests, TaskSettings
from riido.authoring.outcomes import ImportItem, OutcomeSummary
from riido.authoring.solved import modules, provenance, scope, stand_ins, trees
from riido.authoring.solved.provenance import Repository
from riido.authoring.solved.roles import role
from riido.authoring.solved.split import SolvedWork, split
from riido.authoring.solved.trees import Snapshot
from riido.core import git
from riido.core.errors import Refusal, Unavailable
from riido.core.progress import Progress, no_progress
from riido.golang import layout
from riido.golang.toolchain import releases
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


def _patched(snapshot: Snapshot, patch: str, name: str) -> Snapshot:
    try:
        return snapshot.patched(patch.encode())
    except Refusal as error:
        raise Refusal("patch_does_not_apply", f"the row's {name}: {error.message}") from error


def _changed(before: Snapshot, after: Snapshot) -> set[str]:
    return {*trees.changed(before.files, after.files), *trees.changed_links(before, after)}


def _is_test_file(name: str) -> bool:
    return layout.is_code(name) and role(name) == "test"


def _files_declaring(tests: Collection[str], work: SolvedWork) -> list[str]:
    """Rows name tests without their package. Only the modules that the row changes are searched."""
    tree = work.solved | work.contract
    touched = {modules.holding(name, tree) for name in (*work.contract, *work.reference)}
    wanted = {test.partition("/")[0].encode() for test in tests}
    found = []
    for name in filter(_is_test_file, tree):
        if wanted.intersection(_TEST_FUNCTION.findall(tree[name])) and modules.holding(name, tree) in touched:
            found.append(name)
    return found


def _make(row: DatasetRow, repository: Repository, settings: TaskSettings, destination: Path) -> None:
    """The source is the whole repository, since the row's patch and its predictions name files from there."""
    repository = repository._replace(folder="")
    commit = git.resolve_commit(repository.path, row.commit)
    before = repository.read(commit)
    fixed = _patched(before, row.patch, "patch")
    after = _patched(fixed, row.test_patch, "test patch")
    only_in_test_patch = _changed(fixed, after) - _changed(before, fixed)
    try:
        work = split(releases.find(settings.go), before, after, only_in_test_patch)
    except Refusal as error:
        if error.code == "no_source_change" and not any(map(layout.is_code, _changed(before, fixed))):
            raise Refusal("not_go", "the row's patch changes nothing that Go builds or reads") from error
        raise
    test_files = _files_declaring(row.fail_to_pass + row.pass_to_pass, work)
    packages = sorted({*work.packages(), *scope.touched_packages(test_files, after.files)})
    module = f"github.com/{row.repo}"
    work, module_files = stand_ins.settle(work, module, settings.go, packages, only_in_test_patch)
    not_go = [name for name in work.reference if not name.endswith(".go") or layout.is_in_vendor(name)]
    keys = {
        "id": destination.name,
        "source": repository.source(commit) | module_files,
        # The benchmarks let a candidate change any file.
        "mutable": ["*.go", *scope.mutable_patterns(not_go, work.solved)],
        "packages": packages,
        "format": "off",
        "origin": repository.origin(commit, before.files) | {"dataset": row.dataset, "repository": row.repo},
    }
    statement = row.statement.replace("\r\n", "\n")
    named = NamedTests(row.fail_to_pass, _files_declaring(row.fail_to_pass, work), row.tags)
    making.make(destination, work, statement, settings, keys, named=named)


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
    return outcomes.import_each(items, names, out, settings, most, jobs, progress)
