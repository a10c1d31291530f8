"""One task from a module and its solution: a folder, a patch, a commit or the working tree."""

import os
from collections.abc import Iterable
from pathlib import Path

from riido.authoring import limits, making
from riido.authoring.making import TaskSettings
from riido.authoring.prompts import drafting
from riido.authoring.solved import history, provenance, stand_ins
from riido.authoring.solved.split import split
from riido.authoring.solved.trees import Tree
from riido.core import files, git
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.limits import TREE_BYTES, TREE_FILES
from riido.core.text import as_unix
from riido.golang import layout
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.patch import apply
from riido.task.loading import DEFINITION_FILE
from riido.task.lock import Lock


def _read_folder(folder: Path) -> dict[str, bytes]:
    """Leave out links, and what Git ignores: build products and secrets do not belong in a task."""
    if not folder.is_dir():
        raise Refusal("bad_path", f"{folder} is not a folder", "Check the path.")
    listed = git.git(folder, "ls-files", "-zco", "--exclude-standard", check=False).stdout
    if listed:
        names = {os.fsdecode(name) for name in listed.split(b"\0")[:-1]}
    else:
        names = {name for name, _ in files.walk(folder)}
    TREE_FILES.check(len(names), folder)
    paths = {name: folder / name for name in sorted(names)}
    regular = {name: path for name, path in paths.items() if path.is_file() and not path.is_symlink()}
    TREE_BYTES.check(sum(path.stat().st_size for path in regular.values()), folder)
    return {name: path.read_bytes() for name, path in regular.items()}


def _without_answers(tree: Tree, root: str, answers: Iterable[Path]) -> dict[str, bytes]:
    """A patch, a solved copy or another task that lies in the source must not reach an agent's checkout."""
    hidden = {os.path.relpath(path.resolve(), Path(root).resolve()) for path in answers}
    hidden |= {layout.folder_of(name) for name in tree if name.endswith(f"/{DEFINITION_FILE}")}
    kept = {}
    for name, content in tree.items():
        if name not in hidden and hidden.isdisjoint(layout.folders_above(name)):
            kept[name] = content
    return kept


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


def _read_base(source: str, keys: dict[str, str], go: str | None) -> Tree:
    if "module" in keys:
        return downloads.module_tree(releases.find(go), keys["module"], keys["version"], keys["sum"])
    return _read_folder(Path(source))


def _read_commit(source: Path, revision: str) -> tuple[Tree, Tree, history.Commit]:
    """The module before a commit and after it, and the commit."""
    repository = provenance.open_repository(source)
    commit_id = git.resolve_commit(repository.path, revision)
    [commit] = history.read_log(repository.path, [f"{commit_id}^!"], repository.folder)
    if not commit.parents:
        raise Refusal("first_commit", f"commit {commit.id[:12]} has no parent", "Name a later one.")
    return repository.read_tree(commit.parents[0]), repository.read_tree(commit.id), commit


def _read_head(source: Path) -> Tree:
    try:
        repository, folder = freezing.locate(source)
    except Refusal as error:
        raise Refusal(error.code, error.message, "Name the solution with --solved or --patch.") from error
    return git.read_tree(repository, git.resolve_commit(repository, "HEAD"), folder)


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
    task_id: str | None = None,
) -> Lock:
    """With no solution named, it is the uncommitted change in `source`. A local source is copied in."""
    files.require_new(folder)
    source_keys = {"path": "source"}
    if _is_published(source):
        if not (solved or patch):
            raise Refusal("no_solution", f"{source} is a published module", "Pass --solved or --patch.")
        source_keys = _published_source(source, checksum)

    request = ""
    origin = {}
    after: Tree
    if solved:
        before = _read_base(source, source_keys, settings.go)
        after = _read_folder(solved)
    elif patch:
        before = _read_base(source, source_keys, settings.go)
        after = apply.apply(before, files.read_bytes(patch, limits.SOLUTION))
    elif commit:
        before, after, found = _read_commit(Path(source), commit)
        request = drafting.from_commit_message(found.message)
        origin["commit"] = found.id
    else:
        after = _read_folder(Path(source))
        before = _read_head(Path(source))
    answers = [path for path in (solved, patch, prompt) if path]
    before = _without_answers(before, source, answers)
    after = _as_saved_before(before, _without_answers(after, source, answers))

    module = source_keys.get("module", "example.com/module")
    keys = {
        "id": task_id or folder.absolute().name,
        "source": source_keys | stand_ins.source_keys(before, after, module, settings.go),
        # Every package is tested, as it would be with a task.toml that a person wrote.
        "packages": None,
        "format": "changed",
        "prompt_is_draft": prompt is None,
        "origin": origin | provenance.licence(before),
    }
    if prompt:
        request = files.read_text(prompt)
    work = split(releases.find(settings.go), before, after)
    return making.make(folder, work, request, settings, keys, failing_tests="refuse", is_one_of_many=False)
