"""One row for each slot of an experiment, across a stop and its continuation."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from riido.core.records import Record
from riido.experiments.counts.identity import identify
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.runs import RecordedRun

SlotOutcome = Literal["accepted", "rejected", "unknown", "not_run"]


class SlotRow(Record):
    # Counted across a stop and its continuation.
    slot: int
    task: str
    profile: str
    control: bool
    # The same number for the same request.
    request: int
    outcome: SlotOutcome
    # In place of a receipt.
    note: str | None
    receipt: Receipt | None


class _SlotResult(NamedTuple):
    outcome: SlotOutcome
    note: str | None = None
    receipt: Receipt | None = None


def _reserved_slots(runs: Sequence[RecordedRun]) -> list[_SlotResult]:
    reserved = []
    for run in runs:
        status = run.results.status
        receipts = {receipt.slot: receipt for receipt in run.results.receipts}
        for slot in range(1, status.reservations + 1):
            if receipt := receipts.get(slot):
                reserved.append(_SlotResult(receipt.outcome, receipt=receipt))
            else:
                note = "launch state unknown" if status.stopped else "running"
                reserved.append(_SlotResult("unknown", note=note))
    return reserved


def slot_rows(runs: Sequence[RecordedRun]) -> list[SlotRow]:
    # The first plan has every slot.
    plan = runs[0].plan
    request_numbers = dict(zip(plan.children, identify(plan.requests()), strict=True))
    reserved = _reserved_slots(runs)
    rows = []
    for index, slot in enumerate(plan.manifest.slots):
        result = reserved[index] if index < len(reserved) else _SlotResult("not_run")
        rows.append(
            SlotRow(
                slot=index + 1,
                task=slot.task,
                profile=slot.profile,
                control=plan.manifest.agents[slot.profile].profile.is_control,
                request=request_numbers[slot.task],
                outcome=result.outcome,
                note=result.note,
                receipt=result.receipt,
            )
        )
    return rows
