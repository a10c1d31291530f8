"""One task from a module and its solution: a folder, a patch, a commit or the working tree."""

import os
import stat
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from riido.authoring import limits, making
from riido.authoring.making import TaskSettings
from riido.authoring.mining import export, reading
from riido.authoring.mining.changes import Change
from riido.authoring.mining.export import Export
from riido.authoring.mining.request import Request, request_for
from riido.authoring.solved import modules, provenance, solution, stand_ins
from riido.authoring.solved.split import SolvedWork, split
from riido.authoring.solved.trees import Snapshot, Tree
from riido.core import files, git, special_files
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.limits import TREE_BYTES, TREE_FILES
from riido.core.text import as_unix
from riido.golang import layout
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.task.loading import DEFINITION_FILE
from riido.task.lock import Lock


def _read_folder(folder: Path) -> Snapshot:
    """Leave out what Git ignores: build products and secrets do not belong in a task."""
    if not folder.is_dir():
        raise Refusal("bad_path", f"{folder} is not a folder", "Check the path.")
    listed = git.git(folder, "ls-files", "-zco", "--exclude-standard", check=False).stdout
    if listed:
        names = {os.fsdecode(name) for name in listed.split(b"\0")[:-1]}
    else:
        names = {name for name, _ in files.walk(folder)}
    TREE_FILES.check(len(names), folder)
    paths = {name: folder / name for name in sorted(names)}
    links = {name: os.readlink(path) for name, path in paths.items() if path.is_symlink()}
    regular = {name: path for name, path in paths.items() if path.is_file() and name not in links}
    TREE_BYTES.check(sum(path.stat().st_size for path in regular.values()), folder)
    executables = [name for name, path in regular.items() if path.stat().st_mode & stat.S_IXUSR]
    tree = {name: path.read_bytes() for name, path in regular.items()}
    return Snapshot(tree, special_files.confined(links, executables, {}))


def _without_answers(snapshot: Snapshot, root: Path, answers: Iterable[Path]) -> Snapshot:
    """A patch, a solved copy or another task that lies in the source must not reach an agent's checkout."""
    hidden = {os.path.relpath(path.resolve(), root.resolve()) for path in answers}
    hidden |= {layout.folder_of(name) for name in snapshot.files if name.endswith(f"/{DEFINITION_FILE}")}
    return snapshot.only(lambda name: not special_files.is_at_or_below(name, hidden))


def _as_saved_before(before: Tree, after: Tree) -> dict[str, bytes]:
    """Undo an editor's CRLF and byte-order mark, unless the base has them too."""
    tree = dict(after)
    for name, content in after.items():
        old, plain = before.get(name, b""), as_unix(content)
        is_edited_go = name.endswith(".go") and content != old
        if plain == old or (is_edited_go and b"\r\n" not in old):
            tree[name] = plain
    return tree


def _is_published(source: str) -> bool:
    return "@" in source and not os.path.exists(source)


def _published_source(source: str, checksum: str | None) -> dict[str, str]:
    """The keys of a task's source, for MODULE@VERSION."""
    if not checksum:
        remedy = f"If it is a module, pass --sum; `go mod download -json {source}` prints it."
        raise Refusal("bad_path", f"{source} is not a folder", remedy)
    module, _, version = source.rpartition("@")
    return {"module": module, "version": version, "sum": checksum}


def _read_base(source: Path, keys: dict[str, str], go: str | None) -> Snapshot:
    if "module" in keys:
        return Snapshot(
            downloads.module_tree(releases.find(go), keys["module"], keys["version"], keys["sum"])
        )
    return _read_folder(source)


def _read_commit(
    source: Path, revision: str, issues: Sequence[Path], go: str | None
) -> tuple[Snapshot, Snapshot, Change, Export]:
    """The source before and after a commit, or the pull request that it merges or ends."""
    entries = export.read(issues)
    repository = provenance.open_repository(source)
    commit_id = git.resolve_commit(repository.path, revision)
    module = repository.module(releases.find(go)) if issues else ""
    exported = reading.export_for(repository, module, entries)
    change = reading.change_at(repository, commit_id, exported)
    if not change.base:
        raise Refusal("first_commit", f"commit {change.id[:12]} has no parent", "Name a later one.")
    return repository.read(change.base), repository.read(change.id), change, exported


def _read_head(source: Path) -> Snapshot:
    try:
        repository, folder = freezing.locate(source)
    except Refusal as error:
        raise Refusal(error.code, error.message, "Name the solution with --solved or --patch.") from error
    return Snapshot.of_commit(repository, git.resolve_commit(repository, "HEAD"), folder)


def _locate(source: str, revision: str, go: str | None) -> tuple[Path, str]:
    """The task's source, and the module's folder in it if that builds from other parts of its repository."""
    try:
        repository, folder = freezing.locate(Path(source))
        commit = git.resolve_commit(repository, revision)
    except Refusal:
        # What is wrong is reported when the source is read, if that needs a repository.
        return Path(source), ""
    if modules.needs_whole_repository(releases.find(go), repository, commit, folder):
        return repository, folder
    return Path(source), ""


def _packages(work: SolvedWork, module_folder: str) -> list[str] | None:
    """Every package of the module is tested, as it would be with a task.toml that a person wrote."""
    if not module_folder:
        return None
    own = f"./{module_folder}"
    elsewhere = [package for package in work.packages() if not f"{package}/".startswith(f"{own}/")]
    return [f"{own}/...", *elsewhere]


def new(
    folder: Path,
    source: str,
    settings: TaskSettings,
    *,
    solved: Path | None = None,
    patch: Path | None = None,
    commit: str | None = None,
    checksum: str | None = None,
    prompt: Path | None = None,
    issues: Sequence[Path] = (),
    task_id: str | None = None,
) -> Lock:
    """With no solution named, it is the uncommitted change in `source`. A local source is copied in."""
    files.require_new(folder)
    if issues and not commit:
        raise Refusal(
            "no_commit", "only a commit can say which issue it closes", "Pass --commit with --issues."
        )
    source_keys = {"path": "source"}
    if _is_published(source):
        if not (solved or patch):
            raise Refusal("no_solution", f"{source} is a published module", "Pass --solved or --patch.")
        source_keys = _published_source(source, checksum)

    root, module_folder = _locate(source, commit or "HEAD", settings.go)
    change = exported = None
    origin = {}
    if solved:
        before = _read_base(root, source_keys, settings.go)
        after = _read_folder(solved)
    elif patch:
        before = _read_base(root, source_keys, settings.go)
        unsolved = _read_folder(Path(source)) if module_folder else before
        after = unsolved.patched(files.read_bytes(patch, limits.SOLUTION))
    elif commit:
        before, after, change, exported = _read_commit(root, commit, issues, settings.go)
        origin["commit"] = change.id
        if change.pull_request:
            origin["pull_request"] = str(change.pull_request)
    else:
        after = _read_folder(root)
        before = _read_head(root)
    if module_folder and (solved or patch):
        after = before.with_folder(module_folder, after)
    answers = [path for path in (solved, patch, prompt, *issues) if path]
    before = _without_answers(before, root, answers)
    after = _without_answers(after, root, answers)
    after = after._replace(files=_as_saved_before(before.files, after.files))

    toolchain = releases.find(settings.go)
    work = split(toolchain, before, after)
    work, module_files = stand_ins.settle(work, source_keys.get("module", "example.com/module"), settings.go)
    keys = {
        "id": task_id or folder.absolute().name,
        "source": source_keys | module_files,
        "packages": _packages(work, module_folder),
        "format": "changed",
        "origin": origin | provenance.licence(before.files),
    }
    if prompt:
        request = Request(files.read_text(prompt), is_draft=False, origin={})
    elif change and exported:
        request = request_for(
            change, exported, partial(solution.parse, toolchain, work.base, work.solved, {})
        )
    else:
        request = Request("", is_draft=True, origin={})
    keys = request.added_to(keys)
    return making.make(
        folder, work, request.text, settings, keys, failing_tests="refuse", is_one_of_many=False
    )
