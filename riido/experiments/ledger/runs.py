"""Read a run, which is a plan with its results, from a ledger or from published files."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from riido.core import files, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.limits import RECORD
from riido.core.records import seals
from riido.experiments import limits
from riido.experiments.ledger import results, storage
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.results import RESULTS_FILE, ExperimentResults, LedgerStatus
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import Manifest
from riido.experiments.plan.plan_files import EARLIER, ExperimentPlan


class RecordedRun(NamedTuple):
    plan: ExperimentPlan
    results: ExperimentResults
    # Its private folder, if it was read from there.
    ledger: Path | None = None
    # Its public files, if it was read from those.
    published: Mapping[str, bytes] = {}

    def kept_file(self, receipt: Receipt, name: str) -> bytes | None:
        """One of the files that `storage` names. Of a published attempt, there is at most the candidate."""
        if self.ledger:
            path = storage.attempt_folder(self.ledger, receipt.slot) / name
            return files.read_bytes(path, RECORD) if path.is_file() else None
        if name == storage.CANDIDATE:
            return self.published.get(results.candidate_file(receipt.slot))
        return None


def _adds_up(status: LedgerStatus, concurrency: int) -> bool:
    # Only a stopped ledger can have lost slots, and only those that were open.
    most_unknown = concurrency if status.stopped else 0
    return (
        status.terminal_receipts <= status.start_markers <= status.reservations <= status.slots
        and status.launch_state_unknown == status.reservations - status.terminal_receipts
        and status.launch_state_unknown <= most_unknown
    )


def _fits_slot(receipt: Receipt, manifest: Manifest) -> bool:
    slot = manifest.slots[receipt.slot - 1]
    profile = manifest.agents[slot.profile].profile
    return (
        receipt.task == slot.task
        and receipt.profile == slot.profile
        and receipt.control == profile.is_control
        and receipt.requested_model == profile.model
        and receipt.requested_effort == profile.effort
    )


def _has_each_slot_once(recorded: ExperimentResults) -> bool:
    numbers = [0, *(receipt.slot for receipt in recorded.receipts), recorded.status.reservations + 1]
    return all(earlier < later for earlier, later in pairwise(numbers))


def _fits_plan(recorded: ExperimentResults, plan: ExperimentPlan) -> bool:
    manifest = plan.manifest
    return (
        recorded.manifest == plan.digest
        and recorded.continues == manifest.continues
        and recorded.status.slots == len(manifest.slots)
        and recorded.status.terminal_receipts == len(recorded.receipts)
        and _adds_up(recorded.status, manifest.concurrency)
        and _has_each_slot_once(recorded)
        and all(_fits_slot(receipt, manifest) for receipt in recorded.receipts)
        and plan.sealed_tasks().issuperset(recorded.withheld or ())
    )


def _changed(message: str) -> Refusal:
    return Refusal("evidence_changed", message, "Restore it.")


def parse(contents: Mapping[str, bytes], place: object) -> RecordedRun:
    """Read published files, and hold the results to their plan."""

    def read_file(name: str) -> bytes:
        if name not in contents:
            raise _changed(f"{place}/{name} is missing")
        return contents[name]

    plan = plan_files.parse(read_file, place)
    recorded = records.decode(read_file(RESULTS_FILE), ExperimentResults, f"{place}/{RESULTS_FILE}")
    if not _fits_plan(recorded, plan):
        raise _changed(f"{place}/{RESULTS_FILE} does not fit its manifest")
    withheld = set(recorded.withheld or ())
    for receipt in recorded.receipts:
        name = results.candidate_file(receipt.slot)
        is_published = receipt.candidate and receipt.task not in withheld
        if is_published and sha256(read_file(name)) != receipt.candidate:
            raise _changed(f"{place}/{name} differs from its receipt")
    return RecordedRun(plan, recorded, published=contents)


def _continues(manifest: Manifest, earlier: RecordedRun) -> bool:
    status = earlier.results.status
    unreserved = earlier.plan.manifest.slots[status.reservations :]
    return status.stopped and manifest.continues == earlier.plan.digest and manifest.slots == unreserved


def continued_by(plan: ExperimentPlan) -> list[RecordedRun]:
    """The stopped runs that a plan continues, oldest first."""
    found: list[RecordedRun] = []
    while plan.manifest.continues:
        limits.CONTINUATIONS.check(len(found) + 1, plan.manifest.id)
        earlier = parse(plan_files.below(plan.contents, EARLIER), EARLIER)
        if not _continues(plan.manifest, earlier):
            message = "the manifest does not hold just the stopped one's unreserved slots"
            raise Refusal("plan_changed", message)
        found.insert(0, earlier)
        plan = earlier.plan
    return found


def require_sound_continuation(plan: ExperimentPlan) -> None:
    """Refuse a plan that takes other slots than the stopped runs left."""
    continued_by(plan)


def read(folder: Path, ledger_folder: Path | None = None) -> list[RecordedRun]:
    """Read a plan with its ledger, or else a published folder. The runs that it continues come first."""
    plan = plan_files.read(folder)
    if ledger_folder:
        earlier = continued_by(plan)
        ledger = storage.ledger_of(folder, plan, ledger_folder).read()
        return [*earlier, RecordedRun(plan, results.of_ledger(plan, ledger), ledger_folder)]
    if not (folder / RESULTS_FILE).exists():
        raise Refusal("no_results", f"{folder} is a plan without results", "Name its ledger with --ledger.")
    contents = files.read_tree(folder)
    seals.require_sealed(contents, folder)
    return [*continued_by(plan), parse(contents, folder)]
