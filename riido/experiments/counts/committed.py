"""Each task and child plan as any commit had it, so that relabelling or deleting one hides nothing."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from riido.core import git, records
from riido.core.errors import Refusal
from riido.experiments.plan import requests
from riido.experiments.plan.manifest import ChildPlan
from riido.experiments.plan.requests import TaskRequest
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE

_LOG = ("log", "--all", "-z", "--format=%H", "--name-only", "--no-renames", "--diff-filter=AM")
_PATTERNS = (f"*{DEFINITION_FILE}", "*plans/*.json")


def _versions(repository: Path) -> Iterator[tuple[str, str]]:
    """Each commit and file name where a task's definition or a child plan was added or changed."""
    log = git.git(repository, *_LOG, "--", *_PATTERNS, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    commit = ""
    for word in os.fsdecode(log).split("\0")[:-1]:
        if re.fullmatch("[0-9a-f]{40,64}", word):
            commit = word
        else:
            yield commit, word.removeprefix("\n")


def _blob_names(commit: str, name: str) -> list[str]:
    """The file itself, and the prompt and the reference beside it."""
    folder = posixpath.dirname(name)
    paths = [name, posixpath.join(folder, "prompt.md"), posixpath.join(folder, "reference.patch")]
    return [f"{commit}:{path}" for path in paths]


def _request(name: str, data: bytes, prompt: bytes, reference: bytes) -> TaskRequest:
    if name.endswith(".json"):
        return records.decode(data, ChildPlan, name).request
    definition = records.parse_toml(data.decode("utf-8-sig", "replace"), Definition, name)
    return requests.describe(definition, prompt, {}, reference)


def requests_in(repository: Path) -> Iterator[TaskRequest]:
    versions = list(_versions(repository))
    wanted = []
    for commit, name in versions:
        wanted += _blob_names(commit, name)
    blobs = dict(zip(wanted, git.read_blobs(repository, wanted), strict=True))
    for commit, name in versions:
        data, prompt, reference = (blobs[each] or b"" for each in _blob_names(commit, name))
        # A file that only has such a name is no request.
        with suppress(Refusal):
            yield _request(name, data, prompt, reference)
