"""What the guard lets pass in each package, because the base or the reference does it there."""

from collections.abc import Iterable

from riido.verify.candidate_build import Trial, trial_of
from riido.verify.checks.guard import Finding
from riido.verify.checks.guarding import findings


def _by_folder(found: Iterable[tuple[str, Finding]]) -> dict[str, list[str]]:
    keys: dict[str, set[str]] = {}
    for folder, finding in found:
        keys.setdefault(folder, set()).add(finding.key)
    return {folder: sorted(keys[folder]) for folder in keys}


def _in_base(changed: Trial) -> list[tuple[str, Finding]]:
    """Unchanged files are read from the changed build: the contract may import a package that is new."""
    bench = changed.bench
    code = {name for name in bench.project.source if not bench.scope.judges(name)}
    found = list(findings(changed, code - changed.changes.keys()))
    with trial_of(bench, {}, changed.threads) as untouched:
        return [*found, *findings(untouched, code & changed.changes.keys())]


def of_base(changed: Trial) -> dict[str, list[str]]:
    return _by_folder(_in_base(changed))


def of_task(reference: Trial) -> dict[str, list[str]]:
    return _by_folder([*_in_base(reference), *findings(reference, reference.changes)])
