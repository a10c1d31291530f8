"""How often one profile was accepted, and what it used.

Each share is a mean over distinct requests. A slot that is unknown, or not yet run, counts once as
a failure and once as a success; that gives the bounds. So stopping early can never make a winner.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from statistics import median
from typing import NamedTuple, get_args

from pydantic import Field

from riido.core.records import Record, is_absent
from riido.experiments.analysis import costs, statistics
from riido.experiments.analysis.costs import EstimatedCost
from riido.experiments.analysis.rows import SlotOutcome, SlotRow
from riido.experiments.ledger.receipts import Receipt, TokenUsage
from riido.experiments.plan.profile import Profile


class ShareBounds(NamedTuple):
    """The least and the greatest share of accepted attempts that the data allow."""

    least: Fraction
    most: Fraction


class TotalUsage(Record):
    """The sum over attempts, which may pass the limit on one attempt's usage."""

    input_tokens: int
    cached_input_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int


class Acceptance(Record):
    profile: str
    adapter: str
    control: bool
    requested_model: str | None
    requested_effort: str | None
    served_models: list[str]
    requests: int
    outcomes: dict[str, int]
    unknown_by_candidate: int
    bounds: tuple[float, float]
    # An end that was cut off is written as 0 or 1, not as 0.0 or 1.0.
    interval: tuple[int | float, int | float]
    # Null unless every spent slot has its usage.
    usage: TotalUsage | None
    attempts_with_usage: int
    median_agent_seconds: float | None
    median_verification_seconds: float | None
    # Absent if no attempt has an estimate.
    cost: EstimatedCost | None = Field(default=None, exclude_if=is_absent)


def bounds_by_request(rows: Sequence[SlotRow]) -> dict[int, ShareBounds]:
    outcomes: dict[int, list[SlotOutcome]] = {}
    for row in rows:
        outcomes.setdefault(row.request, []).append(row.outcome)
    bounds = {}
    for request, seen in outcomes.items():
        accepted = Fraction(seen.count("accepted"), len(seen))
        rejected = Fraction(seen.count("rejected"), len(seen))
        bounds[request] = ShareBounds(least=accepted, most=1 - rejected)
    return bounds


def _sum_if_all_known(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if len(known) == len(counts) else None


def _total(usages: Sequence[TokenUsage], spent_slots: int) -> TotalUsage | None:
    if not usages or len(usages) != spent_slots:
        return None
    return TotalUsage(
        input_tokens=sum(usage.input_tokens for usage in usages),
        cached_input_tokens=_sum_if_all_known([usage.cached_input_tokens for usage in usages]),
        cache_write_tokens=_sum_if_all_known([usage.cache_write_tokens for usage in usages]),
        output_tokens=sum(usage.output_tokens for usage in usages),
    )


def _median(seconds: Sequence[float]) -> float | None:
    return median(seconds) if seconds else None


def _is_unknown_by_candidate(receipt: Receipt) -> bool:
    return receipt.outcome == "unknown" and receipt.verdict.cause == "candidate" and not receipt.trouble


def of_profile(
    name: str, profile: Profile, rows: Sequence[SlotRow], bounds: Mapping[int, ShareBounds]
) -> Acceptance:
    """`rows` are the profile's own, and `bounds` are theirs."""
    outcomes = [row.outcome for row in rows]
    receipts = [row.receipt for row in rows if row.receipt]
    usages = [receipt.usage for receipt in receipts if receipt.usage]
    unknown_by_candidate = [receipt for receipt in receipts if _is_unknown_by_candidate(receipt)]

    requests = len(bounds)
    least = float(sum(share.least for share in bounds.values()) / requests)
    most = float(sum(share.most for share in bounds.values()) / requests)
    lower_end, _ = statistics.wilson(least, requests)
    _, upper_end = statistics.wilson(most, requests)
    return Acceptance(
        profile=name,
        adapter=profile.adapter,
        control=profile.is_control,
        requested_model=profile.model,
        requested_effort=profile.effort,
        served_models=sorted({receipt.served_model or "unknown" for receipt in receipts}),
        requests=requests,
        outcomes={outcome: outcomes.count(outcome) for outcome in get_args(SlotOutcome)},
        unknown_by_candidate=len(unknown_by_candidate),
        bounds=(least, most),
        interval=(lower_end, upper_end),
        usage=_total(usages, spent_slots=len(rows) - outcomes.count("not_run")),
        attempts_with_usage=len(usages),
        median_agent_seconds=_median([receipt.agent_seconds for receipt in receipts]),
        median_verification_seconds=_median([receipt.verification_seconds for receipt in receipts]),
        cost=costs.total(rows),
    )
