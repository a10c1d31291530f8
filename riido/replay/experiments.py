"""Replay an experiment: hold its receipts to the frozen plan, and verify each candidate again.

No agent runs. Published results carry their tasks, so they need neither the recipes nor the history.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from riido.batch.local import verify_all
from riido.core import files
from riido.core.errors import Unavailable
from riido.core.records.seals import SEAL
from riido.experiments.ledger import results
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.plan import plans
from riido.experiments.plan.plans import EARLIER, MANIFEST_SCHEMA
from riido.experiments.run.attempt import judgement
from riido.replay.comparing import require_same_verdicts
from riido.replay.piece import Listing, Piece, ReplayMismatch, folders_with
from riido.verify.verifier import Verifier


def find(listing: Listing) -> Iterable[Piece]:
    pieces = {piece.path: piece for piece in folders_with(listing, MANIFEST_SCHEMA)}
    return [piece for path, piece in pieces.items() if pieces.keys().isdisjoint(path.parents)]


def _by_task(contents: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    tasks: dict[str, dict[str, bytes]] = {}
    for name, data in plans.below(contents, "tasks").items():
        task, _, inner = name.partition("/")
        tasks.setdefault(task, {})[inner] = data
    return tasks


def _verify_again(contents: Mapping[str, bytes], place: Path, go: str | None) -> Iterator[str]:
    plan, recorded = results.parse(contents, place.name)
    receipts: dict[str, list[Receipt]] = {}
    for receipt in recorded.receipts:
        if receipt.candidate and receipt.verdict.cause != "environment":
            receipts.setdefault(receipt.task, []).append(receipt)
        else:
            yield f"slot {receipt.slot} has no verdict to compare ({receipt.verdict.reason})"
    task_files, versions = _by_task(contents), {gates.riido_version for gates in recorded.gates}
    for name, some in receipts.items():
        task = results.published_task(task_files.get(name, {}), plan.children[name], place / "tasks" / name)
        patches = [contents[results.candidate_file(receipt.slot)] for receipt in some]
        for receipt, verdict in zip(some, verify_all(Verifier(task, go=go), patches), strict=True):
            if verdict.cause == "environment":
                said = verdict.diagnostics[0].message if verdict.diagnostics else verdict.reason
                raise Unavailable(verdict.reason, f"slot {receipt.slot} could not be verified: {said}")
            slot = f"the verdict of slot {receipt.slot}"
            require_same_verdicts(receipt.verdict, judgement(verdict), slot, versions)


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    contents, place = files.read_tree(piece.path), piece.path
    notes: list[str] = []
    plan = plans.read(place)
    if results.RESULTS_FILE in contents:
        notes += _verify_again(contents, place, go)
    elif stray := contents.keys() - plan.contents.keys() - {SEAL}:
        raise ReplayMismatch("stray_file", f"{min(stray)} is no part of the plan")
    for _ in results.earlier_runs(plan):
        contents, place = plans.below(contents, EARLIER), place / EARLIER
        notes += _verify_again(contents, place, go)
    return notes
