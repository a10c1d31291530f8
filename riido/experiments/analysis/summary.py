"""What the receipts support, and no more. The terminal, Markdown and HTML all show this one structure.

Each share is a mean over distinct requests. A slot that is unknown, or not yet run, counts once as
a failure and once as a success; that gives the bounds. So stopping early can never make a winner.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations
from statistics import median
from typing import Literal

from riido.core.records import Record
from riido.experiments.analysis import statistics
from riido.experiments.counts import census, tally
from riido.experiments.counts.tally import FINAL_REQUESTS_FOR_A_CLAIM, Coverage
from riido.experiments.ledger.receipts import Gates, Receipt, Routing, Usage
from riido.experiments.ledger.results import Run, Status
from riido.experiments.ledger.rules import Paused
from riido.experiments.plan.experiment import Profile, Statements
from riido.experiments.plan.requests import identify

# The least and the greatest share of accepted attempts that the data allow, by request.
Bounds = dict[int, tuple[Fraction, Fraction]]


class Row(Record):
    # Counted across a stop and its continuation.
    slot: int
    task: str
    profile: str
    control: bool
    # The same number for the same request.
    request: int
    outcome: Literal["accepted", "rejected", "unknown", "not_run"]
    # In place of a receipt.
    note: str | None
    receipt: Receipt | None


class TotalUsage(Record):
    """The sum over attempts, which may pass the limit on one attempt's `Usage`."""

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


class Pair(Record):
    first: str
    second: str
    control: bool
    requests: int
    first_ahead: int
    second_ahead: int
    tied: int
    # Requests whose order depends on an unknown. Each counts against whichever profile leads.
    undecided: int
    p_value: float
    winner: str | None = None


class Part(Record):
    manifest: str
    riido: str
    programs: dict[str, str]
    status: Status
    gates: list[Gates]
    pauses: list[Paused]
    statements: Statements


class Summary(Record):
    schema: Literal["riido.experiment-report/1"] = "riido.experiment-report/1"
    id: str
    domain: str
    standing: Literal["development observation", "performance claim"]
    protected_final_requests: int
    missing_final_requests: int
    training_eligible: bool
    model_attempts: Coverage
    controls: Coverage
    parts: list[Part]
    slots: list[Row]
    profiles: list[Acceptance]
    pairs: list[Pair]
    routings: list[Routing]


def _rows(runs: Sequence[Run]) -> list[Row]:
    plan = runs[0].plan
    requests = dict(
        zip(plan.children, identify([child.request for child in plan.children.values()]), strict=True)
    )
    spent: list[Receipt | str] = []
    for _, results in runs:
        status = results.status
        spent += results.receipts
        spent += ["launch state unknown" if status.stopped else "running"] * (
            status.reservations - status.terminal_receipts
        )
    rows = []
    for index, slot in enumerate(plan.manifest.slots):
        found = spent[index] if index < len(spent) else None
        rows.append(
            Row(
                slot=index + 1,
                task=slot.task,
                profile=slot.profile,
                control=plan.manifest.agents[slot.profile].profile.is_control,
                request=requests[slot.task],
                outcome=found.outcome if isinstance(found, Receipt) else "unknown" if found else "not_run",
                note=found if isinstance(found, str) else None,
                receipt=found if isinstance(found, Receipt) else None,
            )
        )
    return rows


def _bounds(rows: Sequence[Row]) -> Bounds:
    outcomes: dict[int, list[str]] = {}
    for row in rows:
        outcomes.setdefault(row.request, []).append(row.outcome)
    return {
        request: (
            Fraction(seen.count("accepted"), len(seen)),
            1 - Fraction(seen.count("rejected"), len(seen)),
        )
        for request, seen in outcomes.items()
    }


def _sum_if_all_known(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if len(known) == len(counts) else None


def _total(usages: Sequence[Usage]) -> TotalUsage:
    return TotalUsage(
        input_tokens=sum(usage.input_tokens for usage in usages),
        cached_input_tokens=_sum_if_all_known([usage.cached_input_tokens for usage in usages]),
        cache_write_tokens=_sum_if_all_known([usage.cache_write_tokens for usage in usages]),
        output_tokens=sum(usage.output_tokens for usage in usages),
    )


def _acceptance(name: str, profile: Profile, rows: Sequence[Row], bounds: Bounds) -> Acceptance:
    receipts, outcomes = [row.receipt for row in rows if row.receipt], [row.outcome for row in rows]
    usages = [receipt.usage for receipt in receipts if receipt.usage]
    least, most = (float(sum(side) / len(bounds)) for side in zip(*bounds.values(), strict=True))
    return Acceptance(
        profile=name,
        adapter=profile.adapter,
        control=profile.is_control,
        requested_model=profile.model,
        requested_effort=profile.effort,
        served_models=sorted({receipt.served_model or "unknown" for receipt in receipts}),
        requests=len(bounds),
        outcomes={kind: outcomes.count(kind) for kind in ("accepted", "rejected", "unknown", "not_run")},
        unknown_by_candidate=sum(
            r.verdict.cause == "candidate" and not r.trouble for r in receipts if r.outcome == "unknown"
        ),
        bounds=(least, most),
        interval=(statistics.wilson(least, len(bounds))[0], statistics.wilson(most, len(bounds))[1]),
        usage=_total(usages) if usages and len(usages) == len(rows) - outcomes.count("not_run") else None,
        attempts_with_usage=len(usages),
        median_agent_seconds=median(r.agent_seconds for r in receipts) if receipts else None,
        median_verification_seconds=median(r.verification_seconds for r in receipts) if receipts else None,
    )


def _pair(first: Acceptance, second: Acceptance, bounds: dict[str, Bounds]) -> Pair:
    ours, theirs = bounds[first.profile], bounds[second.profile]
    both = [(ours[request], theirs[request]) for request in ours if request in theirs]
    ahead, behind = sum(a[0] > b[1] for a, b in both), sum(b[0] > a[1] for a, b in both)
    tied = sum(len({*a, *b}) == 1 for a, b in both)
    # The leader keeps its certain wins, and loses every request that it could lose.
    wins, losses = max(
        (ahead, sum(b[1] > a[0] for a, b in both)), (behind, sum(a[1] > b[0] for a, b in both))
    )
    return Pair(
        first=first.profile,
        second=second.profile,
        control=first.control or second.control,
        requests=len(both),
        first_ahead=ahead,
        second_ahead=behind,
        tied=tied,
        undecided=len(both) - ahead - behind - tied,
        p_value=statistics.sign_test(wins, losses) if wins > losses else 1.0,
    )


def _pairs(profiles: Sequence[Acceptance], bounds: dict[str, Bounds]) -> list[Pair]:
    pairs = [pair for two in combinations(profiles, 2) if (pair := _pair(*two, bounds)).requests]
    of_models = [pair for pair in pairs if not pair.control]
    judged = []
    for pair, value in zip(of_models, statistics.holm([pair.p_value for pair in of_models]), strict=True):
        leader = pair.first if pair.first_ahead > pair.second_ahead else pair.second
        judged.append(
            pair.model_copy(update={"p_value": value, "winner": leader if value < statistics.LEVEL else None})
        )
    return judged + [pair for pair in pairs if pair.control]


def _final_requests(runs: Sequence[Run], rows: Sequence[Row]) -> int:
    """Final requests with a known outcome for every model. The gates saw that they were protected."""
    children, domain = runs[0].plan.children, runs[0].plan.manifest.domain
    met: dict[str, set[int]] = {row.profile: set() for row in rows if not row.control}
    for row in rows:
        request = children[row.task].request
        if (
            not row.control
            and row.outcome in ("accepted", "rejected")
            and (request.partition, request.domain) == ("final", domain)
        ):
            met[row.profile].add(row.request)
    return len(set.intersection(*met.values())) if met else 0


def summarise(runs: Sequence[Run]) -> Summary:
    manifest, rows = runs[0].plan.manifest, _rows(runs)
    by_profile = {name: [row for row in rows if row.profile == name] for name in manifest.agents}
    bounds = {name: _bounds(some) for name, some in by_profile.items() if some}
    profiles = [
        _acceptance(name, manifest.agents[name].profile, by_profile[name], bounds[name]) for name in bounds
    ]
    counted = tally.count([], [each for run in runs for each in census.attempts_of(run).values()])
    finals = _final_requests(runs, rows)
    return Summary(
        id=manifest.id,
        domain=manifest.domain,
        standing="performance claim" if finals >= FINAL_REQUESTS_FOR_A_CLAIM else "development observation",
        protected_final_requests=finals,
        missing_final_requests=max(0, FINAL_REQUESTS_FOR_A_CLAIM - finals),
        training_eligible=0 < counted.training_eligible_records == counted.model_attempts.records,
        model_attempts=counted.model_attempts,
        controls=counted.controls,
        parts=[
            Part(
                manifest=plan.digest,
                riido=plan.manifest.riido,
                programs={name: agent.program for name, agent in plan.manifest.agents.items()},
                status=results.status,
                gates=results.gates,
                pauses=results.pauses,
                statements=plan.manifest.statements,
            )
            for plan, results in runs
        ],
        slots=rows,
        profiles=profiles,
        pairs=_pairs(profiles, bounds),
        routings=runs[0].results.routings or [],
    )
