"""Write the public form of a run: its plan, results, candidates and tasks, in one folder with a seal.

Of a sealed task, only digests and outcomes are public.
"""

from pathlib import Path
from typing import NamedTuple

from riido.core import files, limits, records
from riido.core.errors import Refusal
from riido.core.records import seals
from riido.experiments.ledger import published_tasks, results, storage
from riido.experiments.ledger.results import RESULTS_FILE, ExperimentResults
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import plan_files, planned_tasks
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.golang import layout


class Publication(NamedTuple):
    results: ExperimentResults
    contents: dict[str, bytes]
    # The sealed tasks that were attempted, whether or not they are withheld.
    sealed_tasks: list[str]


def _require_readable(size: int, count: int) -> None:
    """A replay reads the whole folder, so none is written that it would refuse."""
    if size > limits.TREE_BYTES.most or count > limits.TREE_FILES.most:
        most = f"{limits.TREE_BYTES.shown} or {limits.TREE_FILES.shown}"
        remedy = "Use tasks that name a module or a repository, and hold no copy of their source."
        raise Refusal("limit_exceeded", f"the published results would be past the limit of {most}", remedy)


def of_ledger(
    plan_folder: Path, plan: ExperimentPlan, ledger: ExperimentLedger, *, show_sealed: bool = False
) -> Publication:
    recorded = results.of_ledger(plan, ledger)
    if recorded.status.state in ("running", "not_started"):
        message = f"the experiment is {recorded.status.describe()}"
        raise Refusal("nothing_to_publish", message, "Publish it when it rests or ends.")
    attempted = {receipt.task for receipt in recorded.receipts}
    sealed = attempted & plan.sealed_tasks()
    withheld = set() if show_sealed else sealed
    recorded = recorded.model_copy(update={"withheld": sorted(withheld) or None})

    contents = {**plan.contents, RESULTS_FILE: records.canonical(recorded)}
    for receipt in recorded.receipts:
        if receipt.task not in withheld and (patch := ledger.candidate(receipt)) is not None:
            contents[results.candidate_file(receipt.slot)] = patch
    size = sum(map(len, contents.values()))
    for name in sorted(attempted - withheld):
        of_task = published_tasks.files_of(planned_tasks.load(plan_folder, plan.children[name]))
        size += sum(len(data) for file, data in of_task.items() if file not in contents)
        contents |= of_task
        _require_readable(size, len(contents))
    return Publication(recorded, contents, sorted(sealed))


def publish(plan_folder: Path, ledger_folder: Path, out: Path, *, show_sealed: bool = False) -> Publication:
    files.require_new(out)
    plan = plan_files.read(plan_folder)
    ledger = storage.ledger_of(plan_folder, plan, ledger_folder).read()
    publication = of_ledger(plan_folder, plan, ledger, show_sealed=show_sealed)
    seals.write_sealed(out, publication.contents)
    return publication


def module_that_builds(published: Path) -> Path | None:
    """The Go module whose `./...` takes in the published contracts, which cannot compile there."""
    published = published.resolve()
    for folder in published, *published.parents:
        go_mod = folder / "go.mod"
        if go_mod.is_file():
            # An empty go.mod only fences its folder off.
            return folder if go_mod.stat().st_size else None
        if layout.is_ignored(folder.name) or layout.is_testdata(f"{folder.name}/"):
            return None
    return None
