"""Get a task's source: from its folder, a Go module or a Git commit."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from riido.core import cache, git, process
from riido.core.digests import key, sha256, tree_digest
from riido.core.errors import Refusal, Unavailable
from riido.core.text import excerpt
from riido.golang import modules, toolchains
from riido.tasks.scope import is_licence
from riido.tasks.task import Draft, Task


def is_remote(repository: str) -> bool:
    """Git's own rule: a colon before any slash."""
    return bool(re.match(r"[^/]+:", repository))


def fetch(url: str, commit: str) -> cache.Entry:
    """The caller's credentials and proxies apply. They cannot change the bytes, which the hash decides."""
    kind = "sha256" if len(commit) == 64 else "sha1"

    def create(folder: Path) -> None:
        git.git(folder, "init", "-q", "--bare", "--template=", f"--object-format={kind}")

    name = key(url, kind)
    held = cache.entry("repositories", name, create)
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "SS" in name}
    command = [
        "git",
        "-C",
        str(held.path),
        "-c",
        "protocol.ext.allow=never",
        "-c",
        "gc.auto=0",
        "fetch",
        "-q",
    ]
    # Not every server gives out a commit by its hash.
    attempts = [["--depth=1", "--", url, commit], ["--depth=2147483647", "--", url, "+refs/*:refs/all/*"]]
    with cache.exclusive(f"fetch-{name[:2]}"):
        said = b""
        while git.git(held.path, "cat-file", "-e", commit, check=False).returncode:
            if not attempts:
                if not said:
                    raise Refusal("unknown_commit", f"{url} has no commit {commit}", "Check task.toml.")
                message = f"cannot fetch {commit[:12]} from {url}: {excerpt(said)}"
                raise Unavailable("source_unavailable", message, "Connect to the network once.")
            done = process.run(command + attempts.pop(0), env=env | {"GIT_TERMINAL_PROMPT": "0"}, check=False)
            said = done.stderr if done.returncode else b""
    return held


def source_tree(draft: Draft, release: str | None = None) -> dict[str, bytes]:
    """The source as published. That of a locked task is checked against the lock."""
    source = draft.definition.source
    if draft.source_files is not None:
        return draft.source_files
    if source.module and source.version and source.sum:
        release = release or (draft.lock.recipe.toolchain if isinstance(draft, Task) else None)
        tree = modules.module_tree(toolchains.find(release), source.module, source.version, source.sum)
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


def licence_digests(tree: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(data) for name, data in tree.items() if is_licence(name)}
