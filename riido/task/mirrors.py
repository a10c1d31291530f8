"""Clones on this machine that stand in for a repository's public address. riido only reads them.

A mirror needs no trust: a task's lock holds the digest of its source.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from riido.core import cache, git

_NOTES = "mirrors.jsonl"
_OWNER_AND_NAME = re.compile(r"[:/](\w[\w.-]*)/(\w[\w.-]*?)(?:\.git)?/*$")


def clones_in(folder: Path, url: str) -> Iterator[Path]:
    """The clones in a folder that are named after the repository. Last comes the folder, if it is one."""
    names = []
    if found := _OWNER_AND_NAME.search(url):
        owner, name = found.groups()
        names = [f"{owner}/{name}", f"{owner}/{name}.git", f"{owner}__{name}", name, f"{name}.git"]
    for path in *(folder / name for name in names), folder:
        if os.path.exists(path / ".git") or os.path.isfile(path / "HEAD"):
            yield path


def _note_files() -> list[Path]:
    """One outlives the cache. The other serves where there is no home to write to."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return [Path(state, "riido", _NOTES), cache.root() / _NOTES]


def _noted_in(notes: Path, url: str) -> list[Path]:
    """Newest first. A note is only a hint, so a damaged one is passed over."""
    found = []
    with suppress(OSError):
        for line in reversed(notes.read_bytes().splitlines()):
            with suppress(ValueError, TypeError):
                address, clone = json.loads(line)
                if address == url:
                    found.append(Path(clone))
    return found


def remember(url: str, clone: Path) -> None:
    """Let later commands find the clone. No task holds its path, which means nothing on another machine."""
    clone = clone.resolve()
    for notes in _note_files():
        if clone in _noted_in(notes, url):
            continue
        with suppress(OSError):
            notes.parent.mkdir(parents=True, exist_ok=True)
            with notes.open("a") as file:
                file.write(json.dumps([url, str(clone)]) + "\n")


def _known(url: str) -> Iterator[Path]:
    for folder in filter(None, os.environ.get("RIIDO_MIRRORS", "").split(os.pathsep)):
        yield from clones_in(Path(folder).absolute(), url)
    for notes in _note_files():
        yield from filter(os.path.isdir, _noted_in(notes, url))


def has_commit(clone: Path, revision: str) -> bool:
    return git.git(clone, "cat-file", "-e", f"{revision}^{{commit}}", check=False).returncode == 0


def find(url: str, commit: str) -> Path | None:
    return next((clone for clone in _known(url) if has_commit(clone, commit)), None)
