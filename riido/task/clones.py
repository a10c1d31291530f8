"""Bare clones of remote Git repositories, kept in the cache."""

import os
from pathlib import Path

from riido.core import cache, git
from riido.core.cache import inventory
from riido.core.digests import key
from riido.core.errors import Refusal, Unavailable
from riido.core.system import process
from riido.core.text import excerpt

_SHA256_DIGITS = 64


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
    settings = ["-c", "protocol.ext.allow=never", "-c", "gc.auto=0"]
    command = ["git", "-C", str(repository), *settings, "fetch", "-q"]
    by_hash = ["--depth=1", "--", url, commit]
    # Not every server gives out a commit by its hash.
    everything = ["--depth=2147483647", "--", url, "+refs/*:refs/all/*"]
    for request in by_hash, everything:
        done = process.run(command + request, env=_fetch_environment(), check=False)
        if _has(repository, commit):
            return
    if done.returncode and done.stderr:
        message = f"cannot fetch {commit[:12]} from {url}: {excerpt(done.stderr)}"
        raise Unavailable("source_unavailable", message, "Connect to the network once.")
    raise Refusal("unknown_commit", f"{url} has no commit {commit}", "Check task.toml.")


def fetch(url: str, commit: str) -> cache.Entry:
    """The caller's credentials and proxies apply. They cannot change the bytes, which the hash decides."""
    object_format = "sha256" if len(commit) == _SHA256_DIGITS else "sha1"
    name = key(url, object_format)
    held = cache.entry("repositories", name)
    with cache.exclusive(f"fetch-{name[:2]}"):
        is_sound = _is_sound(held.path, commit)
        # Until the fetch has ended, only Git can say whether the clone is whole.
        if not (is_sound and _has(held.path, commit)):
            cache.forget(held.path)
            if not is_sound:
                _start_again(held.path, object_format)
            _fetch_commit(held.path, url, commit)
        inventory.take(held.path, cache.record_of(held.path))
    return held
