"""What attempts cost, as an estimate at list prices. An attempt without one is unknown, never free."""

import math
from collections.abc import Sequence

from riido.core.records import Record
from riido.experiments.analysis.rows import SlotRow


class EstimatedCost(Record):
    # The sum over the known attempts. With any unknown one, the whole is at least this.
    estimated_usd: float
    attempts_known: int
    attempts_unknown: int


def _has_no_model(row: SlotRow) -> bool:
    """A command that names no model and reports no cost leaves nothing unknown."""
    return row.receipt is not None and not row.receipt.requested_model and row.receipt.estimated_usd is None


def total(rows: Sequence[SlotRow]) -> EstimatedCost | None:
    """None if no attempt has an estimate. A spent slot without a receipt may have cost something too."""
    spent = [row for row in rows if row.outcome != "not_run" and not _has_no_model(row)]
    estimates = [row.receipt.estimated_usd for row in spent if row.receipt]
    known = [usd for usd in estimates if usd is not None]
    if not known:
        return None
    return EstimatedCost(
        estimated_usd=math.fsum(known), attempts_known=len(known), attempts_unknown=len(spent) - len(known)
    )
