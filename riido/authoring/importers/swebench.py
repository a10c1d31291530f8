"""Tasks from SWE-bench and Multi-SWE-bench rows."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from riido.authoring import journal, making
from riido.authoring.importers import dataset_file, rows
from riido.authoring.journal import Summary
from riido.authoring.making import Settings, Work
from riido.authoring.solved import go_mod, provenance, split
from riido.authoring.solved.provenance import Repository
from riido.authoring.solved.split import Tree
from riido.core import git, records
from riido.core.errors import Refusal, Unavailable
from riido.core.progress import Progress, no_progress
from riido.golang import layout
from riido.golang.toolchain import releases
from riido.patch import apply
from riido.task.clones import fetch as fetch_clone
from riido.task.definition import TaskId

_TEST_FUNCTION = re.compile(rb"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")


@contextmanager
def _repository(row: rows.DatasetRow, clones: Path | None) -> Iterator[Repository]:
    repo = row.repo
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo) or not re.fullmatch(r"[0-9a-fA-F]{7,64}", row.commit):
        raise Refusal("invalid_file", f"{repo!r} at {row.commit!r} is not OWNER/NAME at a commit's hash")
    if clones is None:
        url = f"https://github.com/{repo}"
        held = fetch_clone(url, row.commit)
        yield Repository(held.path, "", url, url)
        return
    places = (
        clones / name for name in (repo, f"{repo}.git", repo.replace("/", "__"), repo.split("/")[1], "")
    )
    if clone := next(
        (path for path in places if (path / ".git").exists() or (path / "HEAD").is_file()), None
    ):
        yield provenance.open_repository(clone)
    else:
        raise Unavailable("source_unavailable", f"{clones} holds no clone of {repo}", f"Clone it as {repo}.")


def _patched(tree: Tree, patch: str, name: str) -> Tree:
    try:
        return apply.apply(tree, patch.encode())
    except Refusal as error:
        raise Refusal("patch_does_not_apply", f"the row's {name}: {error.message}") from error


def _module_folder(tree: Tree, changed: Collection[str]) -> str:
    """The folder of the one module whose Go files change."""
    found = set()
    for name in changed:
        if split.role(name) == "source":
            found.add(layout.module_root(tree, layout.folder_of(name)))
    if not found:
        raise Refusal("not_go", "the row's patch changes no Go source")
    if len(found) > 1 and "" not in found:
        raise Refusal("several_modules", f"the row's patch changes the modules in {', '.join(sorted(found))}")
    return min(found)


def _below(tree: Tree, folder: str) -> dict[str, bytes]:
    prefix = f"{folder}/".lstrip("/")
    return {name.removeprefix(prefix): content for name, content in tree.items() if name.startswith(prefix)}


def _holding(tests: Collection[str], tree: Tree) -> list[str]:
    """Rows name tests without their package."""
    wanted = {name.partition("/")[0].encode() for name in tests}
    names = (name for name in tree if layout.is_test_file(name) and split.role(name) == "test")
    names = (
        name for name in names if not (layout.is_in_nested_module(tree, name) or layout.is_testdata(name))
    )
    return split.touched_packages(
        [n for n in names if wanted.intersection(_TEST_FUNCTION.findall(tree[n]))], tree
    )


def _make(
    task: str, row: rows.DatasetRow, repository: Repository, settings: Settings, destination: Path
) -> None:
    commit = git.resolve_commit(repository.path, row.commit)
    whole = git.read_tree(repository.path, commit)
    fixed = _patched(whole, row.patch, "patch")
    folder = _module_folder(whole, split.changed(whole, fixed))
    tested = _patched(fixed, row.test_patch, "test patch")
    before, fixed, after = (_below(tree, folder) for tree in (whole, fixed, tested))
    tests = {*split.changed(fixed, after)} - {*split.changed(before, fixed)}
    work = Work.between(releases.find(settings.go), before, after, tests)
    packages = sorted({*work.packages, *_holding(row.fail_to_pass + row.pass_to_pass, after)})
    repository = repository._replace(folder=folder)
    module = f"github.com/{row.repo}/{folder}".rstrip("/")
    keys = {
        "id": task,
        "source": repository.source(commit)
        | go_mod.source_keys(before, after, module, settings.go, packages),
        # The benchmarks let a candidate change any file.
        "mutable": ["*.go", *split.mutable_patterns([n for n in work.reference if not n.endswith(".go")])],
        "packages": packages,
        "format": "off",
        "origin": repository.origin(commit, before) | {"dataset": row.dataset, "repository": row.repo},
    }
    statement = row.statement.replace("\r\n", "\n")
    making.make(destination, work, statement, settings, keys, must_pass=row.fail_to_pass)


def _convert(task: str, value: object, clones: Path | None, settings: Settings, destination: Path) -> None:
    row = rows.parse(value, "the row")
    if not row.statement.strip():
        raise Refusal("no_statement", "the row states no problem")
    with _repository(row, clones) as repository:
        _make(task, row, repository, settings, destination)


def _items(path: Path) -> Iterator[tuple[str, object]]:
    """Name each row by its id. One without an id of its own is named by its place, and is a refusal."""
    seen = set()
    for place, value in dataset_file.read(path):
        name = rows.identifier(value)
        try:
            if isinstance(value, Refusal):
                raise value
            if name in seen:
                raise Refusal("duplicate_id", f"an earlier row has the id {name}")
            seen.add(task := records.convert(name, TaskId, "the row's instance_id"))
            yield task, value
        except Refusal as error:
            yield f"{path.name}, {place}", error


def import_rows(
    path: Path,
    clones: Path | None,
    out: Path,
    settings: Settings,
    *,
    most: int | None = None,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> Summary:
    """Each row becomes OUT/INSTANCE_ID, where `riido batch` looks for it, or a reason."""
    settings.check()
    if clones and not clones.is_dir():
        raise Refusal("bad_path", f"{clones} is not a folder", "Check --repositories.")
    faults = {name: value if isinstance(value, Refusal) else None for name, value in _items(path)}
    if all(faults.values()):
        first = "".join(f": {fault.message}" for fault in [*faults.values()][:1] if fault)
        raise Refusal(
            "invalid_file", f"{path} holds no row with an id{first}", "Name a file of SWE-bench rows."
        )
    with journal.opened(out, settings.partition) as log, progress("importing", len(faults)) as advance:

        def attempt(item: tuple[str, object]) -> None:
            name, value = item
            if isinstance(value, Refusal):
                log.drop(name, value)
            else:
                log.attempt(name, name, partial(_convert, name, value, clones, settings))

        log.work_through(_items(path), attempt, advance, jobs=jobs, most=most)
        return log.summary(faults)
