"""Where source came from: its repository, its commit and its licence."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from riido.authoring.solved import modules
from riido.authoring.solved.trees import Snapshot, Tree
from riido.core import git
from riido.core.errors import Refusal
from riido.core.git import freezing
from riido.core.text import without_logins
from riido.golang.modules import go_mod
from riido.golang.toolchain.releases import Toolchain

_LICENCE_FILE = re.compile(r"(?i)(un)?licen[cs]e|copying")
# In order: each text may quote those after it.
_LICENCES = {
    "MPL-2.0": r"mozilla public license,? v(ersion|\.) 2\.0",
    "Apache-2.0": r"apache license,? version 2\.0",
    "BSD-3-Clause": r"redistribution and use in source and binary forms.*neither the name",
    "BSD-2-Clause": r"redistribution and use in source and binary forms",
    "MIT": r"permission is hereby granted, free of charge",
    "ISC": r"permission to use, copy, modify, and(/or)? distribute this software for any purpose",
    "Unlicense": r"free and unencumbered software released into the public domain",
}


def _licence_of(text: bytes) -> str:
    words = " ".join(text.decode(errors="replace").lower().split())
    for name, wording in _LICENCES.items():
        if re.search(wording, words):
            return name
    return "NOASSERTION"


def licence(tree: Tree) -> dict[str, str]:
    """Name the licence by its wording. As in SPDX, NONE means no file, and NOASSERTION an unknown text."""
    names = sorted(name for name in tree if "/" not in name and _LICENCE_FILE.match(name))
    if not names:
        return {"licence": "NONE"}
    found = {_licence_of(tree[name]) for name in names}
    return {"licence": ", ".join(sorted(found)), "licence_files": ", ".join(names)}


def hosted_address(remote: str) -> str | None:
    """`example.com/a/b` for `https://example.com/a/b.git` and for `git@example.com:a/b`."""
    without_scheme_and_user = re.sub(r"^(\w+://)?([^/@]*@)?", "", remote)
    path = without_scheme_and_user.rstrip("/").removesuffix(".git").replace(":", "/")
    is_hosted = re.fullmatch(r"[\w-]+\.[\w.-]+(/[\w.-]+)+", path, re.ASCII)
    return path if is_hosted else None


def _module_named_after(folder: Path) -> str:
    name = re.sub(r"[^\w.-]+", "-", folder.name.removesuffix(".git"), flags=re.ASCII).strip(".-")
    return f"example.com/{name or 'module'}"


class Repository(NamedTuple):
    path: Path
    # The module's folder within it.
    folder: str
    # Where a task finds it again, and where people do.
    address: str
    remote: str

    def module(self, toolchain: Toolchain) -> str:
        """The module's path today, or else the likeliest one."""
        [text] = git.read_blobs(self.path, [f"HEAD:{freezing.name_in(self.folder, 'go.mod')}"])
        declared = go_mod.read(toolchain, text or b"").path
        return declared or hosted_address(self.remote) or _module_named_after(self.path)

    def widened(self, toolchain: Toolchain, *commits: str) -> "Repository":
        """The whole repository, if at one of these commits the module builds from outside its folder."""
        if any(
            modules.needs_whole_repository(toolchain, self.path, commit, self.folder) for commit in commits
        ):
            return self._replace(folder="")
        return self

    def read(self, commit: str) -> Snapshot:
        return Snapshot.of_commit(self.path, commit, self.folder)

    def source(self, commit: str) -> dict[str, str]:
        """The keys of a task's `[source]`."""
        return {"git": self.address, "commit": commit, "folder": self.folder}

    def origin(self, commit: str, tree: Tree) -> dict[str, str]:
        """The keys of a task's `[origin]`. A module without a licence of its own has the repository's."""
        found = licence(tree)
        if self.folder and "licence_files" not in found:
            names = [name for name in git.list_tree(self.path, commit) if _LICENCE_FILE.match(name)]
            blobs = git.read_blobs(self.path, [f"{commit}:{name}" for name in names])
            found = licence({name: blob or b"" for name, blob in zip(names, blobs, strict=True)})
        return {"repository": self.remote, **found}


def _without_credentials(address: str) -> str:
    return without_logins(address)


def open_repository(place: Path) -> Repository:
    """`place` is a clone, bare or not, or a module's folder in a working tree."""
    asked = git.git(place, "rev-parse", "--is-inside-work-tree", "--absolute-git-dir", check=False)
    if asked.returncode:
        raise Refusal("not_a_repository", f"{place} is not a Git repository", "Clone it, and name the clone.")
    is_checked_out, _, git_folder = os.fsdecode(asked.stdout.removesuffix(b"\n")).partition("\n")
    if is_checked_out == "true":
        path, folder = freezing.locate(place)
    else:
        path, folder = Path(git_folder), ""
    remote = git.git(path, "config", "remote.origin.url", check=False).stdout.decode(errors="replace").strip()
    return Repository(path, folder, address=str(path), remote=_without_credentials(remote) or str(path))
