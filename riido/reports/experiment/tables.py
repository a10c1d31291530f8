"""The tables of an experiment's report, which the terminal, Markdown and HTML each lay out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.core.text import first_few
from riido.experiments.analysis.acceptance import Acceptance, TotalUsage
from riido.experiments.analysis.pairs import ProfilePair
from riido.experiments.analysis.rows import SlotRow
from riido.experiments.analysis.summary import ExperimentSummary, RunSummary
from riido.experiments.ledger.receipts import Gates, Receipt, Routing
from riido.reports.experiment import excerpts, figures, headlines
from riido.reports.experiment.figures import UNKNOWN, duration, number, span, yes_or_no
from riido.reports.experiment.grid import SIGNS, Grid
from riido.reports.experiment.headlines import label

USAGE = "Usage and time"
_MOST_SERVED_MODELS = 5


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def _result_row(profile: Acceptance) -> list[str]:
    return [
        label(profile.profile, profile.control),
        span(*profile.bounds),
        span(*profile.interval),
        duration(profile.median_agent_seconds),
        figures.cost_and_unknowns(profile.cost),
    ]


def result(summary: ExperimentSummary) -> Section:
    header = ["Profile", "Solved", "95% interval", "Median time", "Estimated cost at list prices"]
    return Section("Result", header, [_result_row(profile) for profile in headlines.ranked(summary)])


def tasks(grid: Grid) -> Section:
    rows = []
    for row in grid.rows:
        marks = [" ".join(SIGNS[slot.outcome] for slot in cell) for cell in row.cells]
        notes = ["profiles differ", *row.tags] if row.differs else row.tags
        rows.append([row.task, *marks, ", ".join(notes)])
    header = ["Task", *(label(profile.profile, profile.control) for profile in grid.profiles), "Notes"]
    key = ", ".join(f"{sign} {figures.in_words(outcome)}" for outcome, sign in SIGNS.items())
    return Section("Tasks", header, rows, f"One mark for each attempt: {key}. {grid.note}")


def _acceptance_row(profile: Acceptance) -> list[str]:
    unknown = number(profile.outcomes["unknown"])
    if profile.unknown_by_candidate:
        unknown += f" ({profile.unknown_by_candidate:,} by the candidate)"
    return [
        label(profile.profile, profile.control),
        number(profile.requests),
        number(profile.outcomes["accepted"]),
        number(profile.outcomes["rejected"]),
        unknown,
        number(profile.outcomes["not_run"]),
        span(*profile.bounds),
        span(*profile.interval),
    ]


def _acceptance(profiles: Sequence[Acceptance]) -> Section:
    return Section(
        "Acceptance",
        ["Profile", "Requests", "Accepted", "Rejected", "Unknown", "Not run", "Share", "95% interval"],
        [_acceptance_row(profile) for profile in profiles],
        "The share is a mean over distinct requests. Where it is a range, unknown and unrun slots count "
        "as failures at one end and as successes at the other.",
    )


def _pair_row(pair: ProfilePair, controls: set[str]) -> list[str]:
    row = [label(name, name in controls) for name in (pair.first, pair.second)]
    for count in pair.requests, pair.first_ahead, pair.second_ahead, pair.tied, pair.undecided:
        row.append(number(count))
    if pair.control:
        return [*row, "-", "none: a control"]
    return [*row, figures.p_value(pair.p_value), pair.winner or "none"]


def _pairs(summary: ExperimentSummary) -> Section:
    controls = {profile.profile for profile in summary.profiles if profile.control}
    return Section(
        "Paired by request",
        ["First", "Second", "Requests", "First ahead", "Second ahead", "Tied", "Undecided", "p", "Winner"],
        [_pair_row(pair, controls) for pair in summary.pairs],
        "An exact sign test, adjusted for the number of pairs. The undecided count against the leader.",
    )


def _token_cells(usage: TotalUsage | None) -> list[str]:
    if usage is None:
        return [UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN]
    counts = [usage.input_tokens, usage.cached_input_tokens, usage.cache_write_tokens, usage.output_tokens]
    return [number(count) for count in counts]


def _usage_row(profile: Acceptance) -> list[str]:
    return [
        label(profile.profile, profile.control),
        f"{profile.attempts_with_usage:,} of {headlines.spent(profile):,}",
        *_token_cells(profile.usage),
        duration(profile.median_agent_seconds),
        duration(profile.median_verification_seconds),
    ]


def _usage(profiles: Sequence[Acceptance]) -> Section:
    return Section(
        USAGE,
        ["Profile", "With usage", "Input", "Cached", "Cache writes", "Output", "Agent", "Verification"],
        [_usage_row(profile) for profile in profiles],
        "Tokens are totals, given only if every attempt has them; input includes cached tokens. Times are "
        "medians. None of this establishes money saved.",
    )


def _cost_row(profile: Acceptance) -> list[str]:
    start = [label(profile.profile, profile.control)]
    cost = profile.cost
    if cost is None:
        return [*start, f"0 of {headlines.spent(profile):,}", UNKNOWN, UNKNOWN, UNKNOWN]
    for_each_accepted = "none accepted"
    if accepted := profile.outcomes["accepted"]:
        share = cost.model_copy(update={"estimated_usd": cost.estimated_usd / accepted})
        for_each_accepted = figures.cost(share)
    mean = figures.dollars(cost.estimated_usd / cost.attempts_known)
    known = f"{cost.attempts_known:,} of {headlines.spent(profile):,}"
    return [*start, known, figures.cost(cost), mean, for_each_accepted]


def _costs(profiles: Sequence[Acceptance]) -> Section:
    return Section(
        "Estimated cost",
        ["Profile", "With an estimate", "Total", "Mean of those", "Total for each accepted"],
        [_cost_row(profile) for profile in profiles],
        "Each is an estimate at list prices, from the usage that the agent program reported. An attempt "
        "without usage or without a price is unknown, never free.",
    )


def _model_row(profile: Acceptance) -> list[str]:
    served = [excerpts.name(model) for model in profile.served_models]
    return [
        label(profile.profile, profile.control),
        profile.adapter,
        profile.requested_model or "none",
        profile.requested_effort or "-",
        first_few(served, _MOST_SERVED_MODELS) or UNKNOWN,
    ]


def _models(profiles: Sequence[Acceptance]) -> Section:
    return Section(
        "Models",
        ["Profile", "Adapter", "Requested", "Effort", "Served"],
        [_model_row(profile) for profile in profiles],
        "The served model is what the agent program reported. No provider attests it.",
    )


def _receipt_cells(receipt: Receipt) -> list[str]:
    process: str = receipt.process
    if receipt.exit_code:
        process += f" (exit {receipt.exit_code})"
    verdict: str = receipt.verdict.status
    if verdict != "accepted":
        verdict += f" ({receipt.verdict.reason})"
    passes = receipt.verdict.terminal_passes
    return [
        process,
        verdict,
        "not collected" if passes is None else str(passes),
        duration(receipt.agent_seconds),
        duration(receipt.verification_seconds),
    ]


def _slot_row(row: SlotRow) -> list[str]:
    start = [str(row.slot), row.task, label(row.profile, row.control), row.outcome.replace("_", " ")]
    if row.receipt:
        return start + _receipt_cells(row.receipt)
    return [*start, row.note or "-", "-", "-", "-", "-"]


def slots(rows: Sequence[SlotRow]) -> Section:
    return Section(
        "Slots",
        ["Slot", "Task", "Profile", "Outcome", "Process", "Verdict", "Passes", "Agent", "Verification"],
        [_slot_row(row) for row in rows],
    )


def _routing_row(routing: Routing) -> list[str]:
    return [
        routing.task,
        number(routing.prompt_bytes),
        routing.state,
        routing.prediction or "-",
        yes_or_no(routing.truncated),
    ]


def _router(routings: Sequence[Routing]) -> Section:
    return Section(
        "Router",
        ["Task", "Prompt bytes", "Answer", "Prediction", "Truncated"],
        [_routing_row(routing) for routing in routings],
        "Asked before any attempt. Its answers changed no slot.",
    )


def _gate_facts(gates: Gates) -> Iterator[list[str]]:
    yield ["Frozen in commit", gates.frozen_commit]
    riido = f"{gates.riido_version}, {gates.riido_origin}"
    if gates.riido_commit:
        riido += f" {gates.riido_commit}"
    yield ["riido", riido]
    yield ["Gates passed", f"tasks: {len(gates.controls):,}, profiles: {len(gates.probed_profiles)}"]


def _statement(said: str | None) -> str:
    return f"stated by the maintainer: {said}" if said else "absent"


def _ledger_facts(run: RunSummary, earlier_slots: int) -> Iterator[list[str]]:
    yield ["Manifest", run.manifest]
    yield ["State", run.status.describe()]
    for name, count in run.status.counters().items():
        yield [name.capitalize(), number(count)]
    yield ["Concurrency", number(run.concurrency)]
    yield ["Cap on the estimated cost", "none" if run.max_usd is None else figures.dollars(run.max_usd)]
    for pause in run.pauses:
        yield [
            "Pause",
            f"after slot {earlier_slots + pause.after_slot} ({headlines.pause_in_words(pause.reason)})",
        ]
    if run.gates:
        # Only the first controller tries every task and profile.
        yield from _gate_facts(run.gates[0])
    for name, digest in run.programs.items():
        yield [f"Program of {name}", digest]
    yield ["CI", _statement(run.statements.ci)]
    yield ["Review of the source", _statement(run.statements.source_review)]
    yield ["Review for training", _statement(run.statements.training_review)]


def _ledgers(runs: Sequence[RunSummary]) -> Iterator[Section]:
    earlier_slots = 0
    for index, run in enumerate(runs):
        title = f"Ledger of continuation {index}" if index else "Ledger"
        yield Section(title, ["Fact", "Value"], list(_ledger_facts(run, earlier_slots)))
        earlier_slots += run.status.reservations


def analysis(summary: ExperimentSummary) -> Iterator[Section]:
    """The figures behind the result."""
    profiles = headlines.ranked(summary)
    yield _acceptance(profiles)
    if summary.pairs:
        yield _pairs(summary)
    yield _usage(profiles)
    if summary.cost:
        yield _costs(profiles)
    yield _models(profiles)


def record(summary: ExperimentSummary) -> Iterator[Section]:
    """How the experiment was run."""
    if summary.routings:
        yield _router(summary.routings)
    yield from _ledgers(summary.parts)
