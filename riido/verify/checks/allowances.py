"""What the guard lets pass in each package, because the base or the reference does it there."""

from collections.abc import Iterable

from riido.verify.candidate_build import CandidateBuild, open_build
from riido.verify.checks.guard import Finding
from riido.verify.checks.guarding import findings


def _by_folder(found: Iterable[tuple[str, Finding]]) -> dict[str, list[str]]:
    keys: dict[str, set[str]] = {}
    for folder, finding in found:
        keys.setdefault(folder, set()).add(finding.key)
    return {folder: sorted(keys[folder]) for folder in keys}


def _in_base(changed: CandidateBuild) -> list[tuple[str, Finding]]:
    """Unchanged files are read from the changed build: the contract may import a package that is new."""
    prepared = changed.prepared
    code = {name for name in prepared.project.source if not prepared.scope.judges(name)}
    found = list(findings(changed, code - changed.changes.keys()))
    with open_build(prepared, {}, changed.threads) as untouched:
        return [*found, *findings(untouched, code & changed.changes.keys())]


def of_base(changed: CandidateBuild) -> dict[str, list[str]]:
    return _by_folder(_in_base(changed))


def of_task(reference: CandidateBuild) -> dict[str, list[str]]:
    return _by_folder([*_in_base(reference), *findings(reference, reference.changes)])
