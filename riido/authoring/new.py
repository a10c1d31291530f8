"""One task from a module and its solution: a folder, a patch, a commit or the working tree."""

import os
from collections.abc import Iterable
from pathlib import Path
from posixpath import dirname

from riido.authoring import limits, making
from riido.authoring.making import Settings, Work
from riido.authoring.prompts import drafting
from riido.authoring.solved import go_mod, history, provenance
from riido.authoring.solved.split import Tree
from riido.core import files, git
from riido.core import limits as core_limits
from riido.core.errors import Refusal
from riido.core.git import freezing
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
    names = {*map(os.fsdecode, listed.split(b"\0")[:-1])} or {name for name, _ in files.walk(folder)}
    core_limits.TREE_FILES.check(len(names), folder)
    paths = {name: folder / name for name in sorted(names)}
    paths = {name: path for name, path in paths.items() if path.is_file() and not path.is_symlink()}
    core_limits.TREE_BYTES.check(sum(path.stat().st_size for path in paths.values()), folder)
    return {name: path.read_bytes() for name, path in paths.items()}


def _without_answers(tree: Tree, root: str, answers: Iterable[Path | None]) -> dict[str, bytes]:
    """A patch, a solved copy or another task that lies in the source must not reach an agent's checkout."""
    given = [os.path.relpath(path.resolve(), Path(root).resolve()) for path in answers if path]
    tasks = [dirname(name) for name in tree if name.endswith(f"/{DEFINITION_FILE}")]
    hidden = tuple(f"{name}/" for name in (*given, *tasks))
    return {name: content for name, content in tree.items() if not f"{name}/".startswith(hidden)}


def _as_saved_before(before: Tree, after: Tree) -> dict[str, bytes]:
    """Undo an editor's CRLF and byte-order mark, unless the base has them too."""
    tree = dict(after)
    for name, content in after.items():
        plain = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        old = before.get(name, b"")
        if plain == old or (name.endswith(".go") and content != old and b"\r\n" not in old):
            tree[name] = plain
    return tree


def _published(source: str, checksum: str | None, settings: Settings) -> tuple[Tree, dict[str, str]]:
    module, _, version = source.rpartition("@")
    if not checksum:
        remedy = f"If it is a module, pass --sum; `go mod download -json {source}` prints it."
        raise Refusal("bad_path", f"{source} is not a folder", remedy)
    tree = downloads.module_tree(releases.find(settings.go), module, version, checksum)
    return tree, {"module": module, "version": version, "sum": checksum}


def _committed(source: Path, revision: str) -> tuple[Tree, Tree, history.Commit]:
    path, folder, *_ = provenance.open_repository(source)
    [commit] = history.read_log(path, [f"{git.resolve_commit(path, revision)}^!"], folder)
    if not commit.parents:
        raise Refusal("first_commit", f"commit {commit.id[:12]} has no parent", "Name a later one.")
    before, after = (git.read_tree(path, each, folder) for each in (commit.parents[0], commit.id))
    return before, after, commit


def _head(source: Path) -> Tree:
    try:
        repository, folder = freezing.locate(source)
    except Refusal as error:
        raise Refusal(error.code, error.message, "Name the solution with --solved or --patch.") from error
    return git.read_tree(repository, git.resolve_commit(repository, "HEAD"), folder)


def new(
    folder: Path,
    source: str,
    settings: Settings,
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
    pinned, request, origin = {"path": "source"}, "", {}
    if "@" in source and not os.path.exists(source):
        if not (solved or patch):
            raise Refusal("no_solution", f"{source} is a published module", "Pass --solved or --patch.")
        before, pinned = _published(source, checksum, settings)
    elif solved or patch:
        before = _read_folder(Path(source))
    elif commit:
        before, after, found = _committed(Path(source), commit)
        request, origin = drafting.from_commit_message(found.message), {"commit": found.id}
    else:
        after, before = _read_folder(Path(source)), _head(Path(source))
    if solved:
        after = _read_folder(solved)
    elif patch:
        after = apply.apply(before, files.read_bytes(patch, limits.SOLUTION))
    before, after = (_without_answers(tree, source, (solved, patch, prompt)) for tree in (before, after))
    after = _as_saved_before(before, after)
    stand_in = go_mod.source_keys(before, after, pinned.get("module", "example.com/module"), settings.go)
    keys = {
        "id": task_id or folder.absolute().name,
        "source": pinned | stand_in,
        # Every package is tested, as it would be with a task.toml that a person wrote.
        "packages": None,
        "format": "changed",
        "prompt_is_draft": prompt is None,
        "origin": origin | provenance.licence(before),
    }
    request = files.read_text(prompt) if prompt else request
    return making.make(
        folder,
        Work.between(releases.find(settings.go), before, after),
        request,
        settings,
        keys,
        failing_tests="refuse",
        is_one_of_many=False,
    )
