"""Bare clones of remote Git repositories, kept in the cache unless a mirror has the commit."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from riido.core import cache, git
from riido.core.cache import growth, inventory
from riido.core.digests import key
from riido.core.errors import Refusal, Unavailable
from riido.core.system import process
from riido.core.text import excerpt
from riido.task import mirrors

_SHA256_DIGITS = 64
_SETTINGS = ("-c", "protocol.ext.allow=never", "-c", "gc.auto=0")
_REMEDY = "Connect to the network once, or name a folder of clones in RIIDO_MIRRORS."


class Clone(NamedTuple):
    path: Path
    # The cache keeps a clone of its own for as long as this is held.
    entry: cache.Entry | None = None


def _succeeds(repository: Path, *args: str) -> bool:
    """Run Git in a clone. Left to search, Git would pass a damaged clone for one above it."""
    return git.git(repository, "--git-dir=.", *args, check=False).returncode == 0


def _has(repository: Path, commit: str) -> bool:
    return _succeeds(repository, "cat-file", "-e", commit)


def _is_sound(repository: Path, commit: str) -> bool:
    record = cache.record_of(repository)
    if inventory.is_recorded(record):
        return inventory.check(repository, record) is not None
    # A clone cannot be made again offline, so one with no inventory is kept if Git finds it whole.
    heads = [commit] if _has(repository, commit) else []
    return _succeeds(repository, "fsck", "--no-dangling", *heads)


def _start_again(repository: Path, object_format: str) -> None:
    with cache.scratch() as damaged:
        for path in list(repository.iterdir()):
            path.rename(damaged / path.name)
    git.git(repository, "init", "-q", "--bare", "--template=", f"--object-format={object_format}")


def _fetch_environment() -> dict[str, str]:
    """The caller's. Of Git's own variables, it keeps those for connecting: SSH, SSL and ASKPASS."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "SS" in name}
    env["GIT_TERMINAL_PROMPT"] = "0"
    return env


def _fetch_commit(repository: Path, url: str, commit: str) -> None:
    if _has(repository, commit):
        return
    command = ["git", "-C", str(repository), *_SETTINGS, "fetch", "-q"]
    # With a ref to each commit, Git tells the server what it has, and is sent only the files that differ.
    by_hash = ["--depth=1", "--no-tags", "--", url, f"{commit}:refs/commits/{commit}"]
    # Not every server gives out a commit by its hash.
    everything = ["--depth=2147483647", "--", url, "+refs/*:refs/all/*"]
    for request in by_hash, everything:
        done = process.run(command + request, env=_fetch_environment(), check=False)
        if _has(repository, commit):
            return
    if done.returncode and done.stderr:
        message = f"cannot fetch {commit[:12]} from {url}: {excerpt(done.stderr)}"
        raise Unavailable("source_unavailable", message, _REMEDY)
    raise Refusal("unknown_commit", f"{url} has no commit {commit}", "Check task.toml.")


def fetch(url: str, commit: str) -> cache.Entry:
    """The caller's credentials and proxies apply. They cannot change the bytes, which the hash decides."""
    object_format = "sha256" if len(commit) == _SHA256_DIGITS else "sha1"
    name = key(url, object_format)
    held = cache.entry("repositories", name)
    started = time.time()
    with cache.exclusive(f"fetch-{name[:2]}"):
        is_sound = _is_sound(held.path, commit)
        # Until the fetch has ended, only Git can say whether the clone is whole.
        if not (is_sound and _has(held.path, commit)):
            cache.forget(held.path)
            if not is_sound:
                _start_again(held.path, object_format)
            _fetch_commit(held.path, url, commit)
            growth.add_folder(held.path, since=started)
        inventory.take(held.path, cache.record_of(held.path))
    cache.trim_when_due()
    return held


def holding(url: str, commit: str) -> Clone:
    """A mirror is read where it is, so none of it is copied to the cache."""
    if mirror := mirrors.find(url, commit):
        return Clone(mirror)
    held = fetch(url, commit)
    return Clone(held.path, held)


def head_of(url: str) -> str:
    """The commit at the head of a repository's default branch."""
    command = ["git", *_SETTINGS, "ls-remote", "--", url, "HEAD"]
    done = process.run(command, env=_fetch_environment(), check=False)
    if not done.stdout:
        why = excerpt(done.stderr) or "it has no default branch"
        raise Unavailable("source_unavailable", f"cannot fetch from {url}: {why}", "Connect to the network.")
    return done.stdout.split()[0].decode()
