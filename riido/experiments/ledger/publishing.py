"""Write the public form of a run: its plan, results, candidates and tasks, in one sealed folder."""

from pathlib import Path

from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import seals
from riido.experiments.ledger import published_tasks, results, storage
from riido.experiments.ledger.results import RESULTS_FILE, LedgerStatus
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import plan_files, planned_tasks
from riido.experiments.plan.plan_files import ExperimentPlan
from riido.golang import layout


def public_files(plan_folder: Path, plan: ExperimentPlan, ledger: ExperimentLedger) -> dict[str, bytes]:
    recorded = results.of_ledger(plan, ledger)
    if recorded.status.state in ("running", "not_started"):
        message = f"the experiment is {recorded.status.describe()}"
        raise Refusal("nothing_to_publish", message, "Publish it when it rests or ends.")
    contents = {**plan.contents, RESULTS_FILE: records.canonical(recorded)}
    for receipt in recorded.receipts:
        patch = ledger.candidate(receipt)
        if patch is not None:
            contents[results.candidate_file(receipt.slot)] = patch
    for name in sorted({receipt.task for receipt in recorded.receipts}):
        task = planned_tasks.load(plan_folder, plan.children[name])
        contents |= plan_files.inside(f"{published_tasks.FOLDER}/{name}", published_tasks.files_of(task))
    return contents


def publish(plan_folder: Path, ledger_folder: Path, out: Path) -> LedgerStatus:
    files.require_new(out)
    plan = plan_files.read(plan_folder)
    ledger = storage.ledger_of(plan_folder, plan, ledger_folder).read()
    seals.write_sealed(out, public_files(plan_folder, plan, ledger))
    return results.status_of(ledger)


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
