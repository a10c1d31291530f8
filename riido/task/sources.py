"""Get a task's source: from its folder, a Go module or a Git commit."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from riido.core import cache, git, process
from riido.core.cache import inventory
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal, Unavailable
from riido.core.text import excerpt
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.task.loading import Draft, Task


def is_remote(repository: str) -> bool:
    """Git's own rule: a colon before any slash."""
    return bool(re.match(r"[^/]+:", repository))


def _is_sound(repository: Path, commit: str) -> bool:
    record = cache.record_of(repository)
    if inventory.is_recorded(record):
        return inventory.check(repository, record) is not None
    # A clone cannot be made again offline, so one with no inventory is kept if Git finds it whole.
    heads = [commit] if _has(repository, commit) else []
    return _in_clone(repository, "fsck", "--no-dangling", *heads)


def _in_clone(repository: Path, *args: str) -> bool:
    """Whether a command succeeds. Left to search, Git would pass a damaged clone for one above it."""
    return git.git(repository, "--git-dir=.", *args, check=False).returncode == 0


def _has(repository: Path, commit: str) -> bool:
    return _in_clone(repository, "cat-file", "-e", commit)


def _start_again(repository: Path, kind: str) -> None:
    with cache.scratch() as damaged:
        for path in list(repository.iterdir()):
            path.rename(damaged / path.name)
    git.git(repository, "init", "-q", "--bare", "--template=", f"--object-format={kind}")


def _fetch_commit(repository: Path, url: str, commit: str) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "SS" in name}
    settings = ["-c", "protocol.ext.allow=never", "-c", "gc.auto=0"]
    command = ["git", "-C", str(repository), *settings, "fetch", "-q"]
    # Not every server gives out a commit by its hash.
    attempts = [["--depth=1", "--", url, commit], ["--depth=2147483647", "--", url, "+refs/*:refs/all/*"]]
    said = b""
    while not _has(repository, commit):
        if not attempts:
            if not said:
                raise Refusal("unknown_commit", f"{url} has no commit {commit}", "Check task.toml.")
            message = f"cannot fetch {commit[:12]} from {url}: {excerpt(said)}"
            raise Unavailable("source_unavailable", message, "Connect to the network once.")
        done = process.run(command + attempts.pop(0), env=env | {"GIT_TERMINAL_PROMPT": "0"}, check=False)
        said = done.stderr if done.returncode else b""


def fetch(url: str, commit: str) -> cache.Entry:
    """The caller's credentials and proxies apply. They cannot change the bytes, which the hash decides."""
    kind = "sha256" if len(commit) == 64 else "sha1"
    name = key(url, kind)
    held = cache.entry("repositories", name)
    with cache.exclusive(f"fetch-{name[:2]}"):
        is_sound = _is_sound(held.path, commit)
        # Until the fetch has ended, only Git can say whether the clone is whole.
        if not (is_sound and _has(held.path, commit)):
            cache.forget(held.path)
            if not is_sound:
                _start_again(held.path, kind)
            _fetch_commit(held.path, url, commit)
        inventory.take(held.path, cache.record_of(held.path))
    return held


def source_tree(draft: Draft, release: str | None = None) -> dict[str, bytes]:
    """The source as published. That of a locked task is checked against the lock."""
    source = draft.definition.source
    if draft.source_files is not None:
        return draft.source_files
    if source.module and source.version and source.sum:
        release = release or (draft.lock.recipe.toolchain if isinstance(draft, Task) else None)
        tree = downloads.module_tree(releases.find(release), source.module, source.version, source.sum)
    else:
        assert source.git and source.commit
        held = fetch(source.git, source.commit) if is_remote(source.git) else None
        repository = held.path if held else draft.folder / source.git
        tree = git.read_tree(repository, git.resolve_commit(repository, source.commit), source.folder)
    if isinstance(draft, Task) and tree_digest(tree) != draft.lock.digests.source:
        raise Refusal("task_changed", f"the source of {draft.id} differs from its lock", "Lock it again.")
    return tree


def with_module(draft: Draft, tree: Mapping[str, bytes]) -> dict[str, bytes]:
    whole = {**tree, **draft.definition.source.stand_ins()}
    if "go.mod" not in whole:
        remedy = "Name the module's own folder, or give `go_mod` under [source]."
        raise Refusal("invalid_module", f"the source of {draft.id} has no go.mod", remedy)
    return whole


def base_tree(draft: Draft, release: str | None = None) -> dict[str, bytes]:
    """The source as a checkout has it."""
    return with_module(draft, source_tree(draft, release))
