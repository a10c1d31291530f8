"""Replay an experiment: hold its receipts to the frozen plan, and verify each candidate again.

No agent runs. Published results carry their tasks, so they need neither the recipes nor the history.
Sealed tasks and their candidates are not published, so the reader must hold those.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from riido.batch.local import verify_all
from riido.core import files
from riido.core.errors import Unavailable
from riido.core.records.seals import SEAL
from riido.experiments.ledger import published_tasks, runs
from riido.experiments.ledger.receipts import Judgement, Receipt, explanation
from riido.experiments.ledger.results import RESULTS_FILE, candidate_file
from riido.experiments.ledger.runs import RecordedRun
from riido.experiments.ledger.withheld import WithheldFiles
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import MANIFEST_SCHEMA
from riido.experiments.plan.plan_files import EARLIER
from riido.replay.comparing import require_same_verdicts
from riido.replay.piece import Listing, Piece, ReplayMismatch, folders_with
from riido.task.loading import Task
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier
from riido.verify.withholding import outcome_only


def find(listing: Listing) -> Iterable[Piece]:
    """A manifest inside another's folder is a stopped run, which is replayed with its continuation."""
    pieces = {piece.path: piece for piece in folders_with(listing, MANIFEST_SCHEMA)}
    return [piece for path, piece in pieces.items() if pieces.keys().isdisjoint(path.parents)]


def _require_same(receipt: Receipt, verdict: Verdict, versions: set[str]) -> None:
    if verdict.cause == "environment":
        message = f"slot {receipt.slot} could not be verified: {explanation(verdict)}"
        raise Unavailable(verdict.reason, message)
    place = f"the verdict of slot {receipt.slot}"
    require_same_verdicts(receipt.verdict, Judgement.of(verdict), place, versions)


def _has_verdict(receipt: Receipt) -> bool:
    return bool(receipt.candidate) and receipt.verdict.cause != "environment"


def _receipts_by_task(run: RecordedRun) -> dict[str, list[Receipt]]:
    found: dict[str, list[Receipt]] = {}
    for receipt in filter(_has_verdict, run.results.receipts):
        found.setdefault(receipt.task, []).append(receipt)
    return found


def _verify_again(
    run: RecordedRun, task: Task, receipts: Sequence[Receipt], patches: Sequence[bytes], go: str | None
) -> None:
    versions = {gates.riido_version for gates in run.results.gates}
    for receipt, verdict in zip(receipts, verify_all(Verifier(task, go=go), patches), strict=True):
        _require_same(receipt, outcome_only(verdict) if task.definition.is_sealed else verdict, versions)


def _verify_published(run: RecordedRun, place: Path, go: str | None) -> None:
    withheld = set(run.results.withheld or ())
    task_files = published_tasks.by_task(run.published)
    for name, receipts in _receipts_by_task(run).items():
        if name not in withheld:
            folder = place / published_tasks.FOLDER / name
            task = published_tasks.parse(
                task_files.get(name, {}), run.published, run.plan.children[name], folder
            )
            patches = [run.published[candidate_file(receipt.slot)] for receipt in receipts]
            _verify_again(run, task, receipts, patches, go)


def _verify_withheld(run: RecordedRun, held: WithheldFiles, go: str | None) -> None:
    receipts_by_task = _receipts_by_task(run)
    for name in run.results.withheld or ():
        if receipts := receipts_by_task.get(name):
            patches = [held.candidate(receipt) for receipt in receipts]
            _verify_again(run, held.task(run.plan.children[name]), receipts, patches, go)


def _runs_in(place: Path) -> dict[Path, RecordedRun]:
    contents = files.read_tree(place)
    plan = plan_files.read(place)
    found = {}
    if RESULTS_FILE in contents:
        found[place] = runs.parse(contents, place.name)
    elif strays := contents.keys() - plan.contents.keys() - {SEAL}:
        raise ReplayMismatch("stray_file", f"{min(strays)} is no part of the plan")
    # Each stopped run lies one folder further down.
    for earlier in reversed(runs.continued_by(plan)):
        place = place / EARLIER
        found[place] = earlier
    return found


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    found = _runs_in(piece.path)
    # What is public comes first, so that a missing sealed task hides no mismatch there.
    for place, run in found.items():
        _verify_published(run, place, go)
    held = WithheldFiles(piece.path, piece.private.tasks, piece.private.ledgers)
    notes = []
    for run in found.values():
        _verify_withheld(run, held, go)
        for receipt in run.results.receipts:
            if not _has_verdict(receipt):
                notes.append(f"slot {receipt.slot} has no verdict to compare ({receipt.verdict.reason})")
    return notes
