"""What a repository remembers of the experiments run from it. Its worktrees share this."""

import os
from collections.abc import Iterator
from pathlib import Path

from riido.core import files, git, records
from riido.core.errors import Refusal
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.experiments.plan.requests import TaskRequest

_REQUESTS = "requests.json"
# It holds the digest of the manifest that continues a stopped one.
_CONTINUED = "continued"


def git_folder(repository: Path) -> Path:
    printed = git.git(repository, "rev-parse", "--git-common-dir").stdout
    return repository / os.fsdecode(printed.removesuffix(b"\n"))


def _root(repository: Path) -> Path:
    return git_folder(repository) / "riido/experiments"


def folder(repository: Path, manifest_digest: str) -> Path:
    _, _, digits = manifest_digest.rpartition(":")
    return _root(repository) / digits


def gates_folder(repository: Path) -> Path:
    """Where the gates that passed are noted."""
    return git_folder(repository) / "riido/gates"


def require_first_run(repository: Path, plan: ExperimentPlan) -> None:
    """Before a new ledger: refuse a manifest with committed results, which a fresh clone has too."""
    same_manifest = f'"manifest": "{plan.digest}"'
    same_slots = f'"continues": "{plan.manifest.continues}"'
    found = git.first_file_holding(repository, [same_manifest, same_slots], ["HEAD", "--", "*results.json"])
    if found:
        name = found.removeprefix("HEAD:")
        message = f"this repository has run these slots already: their results are in {name}"
        raise Refusal("second_ledger", message, "A new experiment needs a new id, and a budget of its own.")


def stake(repository: Path, plan: ExperimentPlan) -> None:
    """Note that these requests are being run, and that a stopped experiment has its one continuation."""
    if plan.manifest.continues:
        path = folder(repository, plan.manifest.continues) / _CONTINUED
        if not path.exists():
            files.write_atomic(path, plan.digest.encode())
        elif path.read_bytes() != plan.digest.encode():
            message = f"the stopped experiment is continued already, by the manifest {path.read_text()[:19]}"
            raise Refusal("second_ledger", message, "Run that plan: a second would exceed the budget.")
    records.write(folder(repository, plan.digest) / _REQUESTS, plan.requests(), replace=True)


def requests_run(repository: Path) -> Iterator[TaskRequest]:
    for path in sorted(_root(repository).glob(f"*/{_REQUESTS}")):
        yield from records.read(path, list[TaskRequest])
