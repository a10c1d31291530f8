"""Replay an experiment: hold its receipts to the frozen plan, and verify each candidate again.

No agent runs. Published results carry their tasks, so they need neither the recipes nor the history.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from riido.batch.local import verify_all
from riido.core import files
from riido.core.errors import Unavailable
from riido.core.records.seals import SEAL
from riido.experiments.ledger import published_tasks, runs
from riido.experiments.ledger.receipts import Judgement, Receipt, explanation
from riido.experiments.ledger.results import RESULTS_FILE, candidate_file
from riido.experiments.plan import plan_files
from riido.experiments.plan.manifest import MANIFEST_SCHEMA
from riido.experiments.plan.plan_files import EARLIER
from riido.replay.comparing import require_same_verdicts
from riido.replay.piece import Listing, Piece, ReplayMismatch, folders_with
from riido.verify.verdict import Verdict
from riido.verify.verifier import Verifier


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


def _verify_again(contents: Mapping[str, bytes], place: Path, go: str | None) -> list[str]:
    """Returns a note for each receipt that it could not compare."""
    run = runs.parse(contents, place.name)
    plan, recorded = run.plan, run.results
    notes = []
    receipts_by_task: dict[str, list[Receipt]] = {}
    for receipt in recorded.receipts:
        if receipt.candidate and receipt.verdict.cause != "environment":
            receipts_by_task.setdefault(receipt.task, []).append(receipt)
        else:
            notes.append(f"slot {receipt.slot} has no verdict to compare ({receipt.verdict.reason})")

    task_files = published_tasks.by_task(contents)
    versions = {gates.riido_version for gates in recorded.gates}
    for name, receipts in receipts_by_task.items():
        folder = place / published_tasks.FOLDER / name
        task = published_tasks.parse(task_files.get(name, {}), plan.children[name], folder)
        patches = [contents[candidate_file(receipt.slot)] for receipt in receipts]
        for receipt, verdict in zip(receipts, verify_all(Verifier(task, go=go), patches), strict=True):
            _require_same(receipt, verdict, versions)
    return notes


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    place = piece.path
    contents = files.read_tree(place)
    plan = plan_files.read(place)
    notes = []
    if RESULTS_FILE in contents:
        notes += _verify_again(contents, place, go)
    elif strays := contents.keys() - plan.contents.keys() - {SEAL}:
        raise ReplayMismatch("stray_file", f"{min(strays)} is no part of the plan")
    # Each stopped run lies one folder further down.
    for _ in runs.continued_by(plan):
        contents = plan_files.below(contents, EARLIER)
        place = place / EARLIER
        notes += _verify_again(contents, place, go)
    return notes
