"""What a repository remembers of the experiments run from it. Its worktrees share this."""

import os
from collections.abc import Iterator
from pathlib import Path

from riido.core import files, git, records
from riido.core.errors import Refusal
from riido.experiments.plan.plans import Plan
from riido.experiments.plan.requests import Request

_REQUESTS, _CONTINUED = "requests.json", "continued"


def git_folder(repository: Path) -> Path:
    return repository / os.fsdecode(git.git(repository, "rev-parse", "--git-common-dir").stdout[:-1])


def _root(repository: Path) -> Path:
    return git_folder(repository) / "riido/experiments"


def folder(repository: Path, manifest: str) -> Path:
    return _root(repository) / manifest.rpartition(":")[2]


def require_first_run(repository: Path, plan: Plan) -> None:
    """Before a new ledger: refuse a manifest with committed results, which a fresh clone has too."""
    wanted = [f'"manifest": "{plan.digest}"', f'"continues": "{plan.manifest.continues}"']
    patterns = [word for text in wanted for word in ("-e", text)]
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    found = git.git(repository, "grep", "-lF", *patterns, "HEAD", "--", "*results.json", check=False, env=env)
    if name := os.fsdecode(found.stdout).partition("\n")[0].removeprefix("HEAD:"):
        message = f"this repository has run these slots already: their results are in {name}"
        raise Refusal("second_ledger", message, "A new experiment needs a new id, and a budget of its own.")


def stake(repository: Path, plan: Plan) -> None:
    """Note that these requests are being run, and that a stopped experiment has its one continuation."""
    if plan.manifest.continues:
        path = folder(repository, plan.manifest.continues) / _CONTINUED
        if not path.exists():
            files.write_atomic(path, plan.digest.encode())
        elif path.read_bytes() != plan.digest.encode():
            message = f"the stopped experiment is continued already, by the manifest {path.read_text()[:19]}"
            raise Refusal("second_ledger", message, "Run that plan: a second would exceed the budget.")
    requests = [child.request for child in plan.children.values()]
    records.write(folder(repository, plan.digest) / _REQUESTS, requests, replace=True)


def requests_run(repository: Path) -> Iterator[Request]:
    for path in sorted(_root(repository).glob(f"*/{_REQUESTS}")):
        yield from records.read(path, list[Request])
