"""An experiment's report in words and tables, which the terminal, Markdown and HTML each lay out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.experiments.analysis.acceptance import Acceptance, TotalUsage
from riido.experiments.analysis.pairs import ProfilePair
from riido.experiments.analysis.rows import SlotRow
from riido.experiments.analysis.summary import ExperimentSummary, RunSummary
from riido.experiments.counts.tally import FINAL_REQUESTS_FOR_A_CLAIM
from riido.experiments.ledger.receipts import Gates, Receipt, Routing

ACCEPTANCE = "Acceptance"
USAGE = "Usage and time"
_UNKNOWN = "unknown"


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def label(profile: str, control: bool) -> str:
    return f"{profile} (control)" if control else profile


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _number(value: int | None) -> str:
    return _UNKNOWN if value is None else f"{value:,}"


def _seconds(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{value:.2f} s"


def _span(least: float, most: float) -> str:
    return f"{least:.1%}" if least == most else f"{least:.1%} to {most:.1%}"


def _yes_or_no(value: bool | None) -> str:
    if value is None:
        return _UNKNOWN
    return "yes" if value else "no"


def _standing(summary: ExperimentSummary) -> str:
    protected = _counted(summary.protected_final_requests, "protected final request")
    finals = f"{protected} in the domain {summary.domain}"
    if not summary.missing_final_requests:
        return f"With {finals}, this can support a performance claim."
    return (
        f"This is a development observation. It has {finals}; a performance claim needs "
        f"{FINAL_REQUESTS_FOR_A_CLAIM:,}, so {summary.missing_final_requests:,} are missing."
    )


def _winners(summary: ExperimentSummary) -> list[str]:
    if all(profile.control for profile in summary.profiles):
        return ["Every slot is a control. No model took part, and nothing here is a model's result."]
    lines = []
    for pair in summary.pairs:
        if pair.winner:
            loser = pair.second if pair.winner == pair.first else pair.first
            lines.append(f"{pair.winner} is ahead of {loser} on these requests (p = {pair.p_value:.2g}).")
    return lines or ["The data support no winner."]


def headlines(summary: ExperimentSummary) -> Iterator[str]:
    yield _standing(summary)
    yield from _winners(summary)
    models, controls = summary.model_attempts, summary.controls
    yield (
        f"{_counted(models.records, 'model attempt')} on {_counted(models.requests, 'distinct request')}; "
        f"{_counted(controls.records, 'control')} on {_counted(controls.requests, 'distinct request')}."
    )
    if not_run := [row for row in summary.slots if row.outcome == "not_run"]:
        yield f"Not run: {len(not_run):,} of {_counted(len(summary.slots), 'slot')}."
    yield f"Eligible for training: {_yes_or_no(summary.training_eligible)}."


def _acceptance_row(profile: Acceptance) -> list[str]:
    unknown = _number(profile.outcomes["unknown"])
    if profile.unknown_by_candidate:
        unknown += f" ({profile.unknown_by_candidate:,} by the candidate)"
    return [
        label(profile.profile, profile.control),
        _number(profile.requests),
        _number(profile.outcomes["accepted"]),
        _number(profile.outcomes["rejected"]),
        unknown,
        _number(profile.outcomes["not_run"]),
        _span(*profile.bounds),
        _span(*profile.interval),
    ]


def _acceptance(profiles: Sequence[Acceptance]) -> Section:
    return Section(
        ACCEPTANCE,
        ["Profile", "Requests", "Accepted", "Rejected", "Unknown", "Not run", "Share", "95% interval"],
        [_acceptance_row(profile) for profile in profiles],
        "The share is a mean over distinct requests. Where it is a range, unknown and unrun slots count "
        "as failures at one end and as successes at the other.",
    )


def _pair_row(pair: ProfilePair) -> list[str]:
    row = [pair.first, pair.second]
    for count in pair.requests, pair.first_ahead, pair.second_ahead, pair.tied, pair.undecided:
        row.append(_number(count))
    if pair.control:
        return [*row, "-", "none: a control"]
    return [*row, f"{pair.p_value:.2g}", pair.winner or "none"]


def _pairs(pairs: Sequence[ProfilePair]) -> Section:
    return Section(
        "Paired by request",
        ["First", "Second", "Requests", "First ahead", "Second ahead", "Tied", "Undecided", "p", "Winner"],
        [_pair_row(pair) for pair in pairs],
        "An exact sign test, adjusted for the number of pairs. The undecided count against the leader.",
    )


def _token_cells(usage: TotalUsage | None) -> list[str]:
    if usage is None:
        return [_UNKNOWN, _UNKNOWN, _UNKNOWN, _UNKNOWN]
    counts = [usage.input_tokens, usage.cached_input_tokens, usage.cache_write_tokens, usage.output_tokens]
    return [_number(count) for count in counts]


def _usage_row(profile: Acceptance) -> list[str]:
    spent = sum(profile.outcomes.values()) - profile.outcomes["not_run"]
    return [
        label(profile.profile, profile.control),
        f"{profile.attempts_with_usage:,} of {spent:,}",
        *_token_cells(profile.usage),
        _seconds(profile.median_agent_seconds),
        _seconds(profile.median_verification_seconds),
    ]


def _usage(profiles: Sequence[Acceptance]) -> Section:
    return Section(
        USAGE,
        ["Profile", "With usage", "Input", "Cached", "Cache writes", "Output", "Agent", "Verification"],
        [_usage_row(profile) for profile in profiles],
        "Tokens are totals, given only if every attempt has them; input includes cached tokens. Times are "
        "medians. None of this establishes money saved.",
    )


def _model_row(profile: Acceptance) -> list[str]:
    return [
        label(profile.profile, profile.control),
        profile.adapter,
        profile.requested_model or "none",
        profile.requested_effort or "-",
        ", ".join(profile.served_models) or _UNKNOWN,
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
        _seconds(receipt.agent_seconds),
        _seconds(receipt.verification_seconds),
    ]


def _slot_row(row: SlotRow) -> list[str]:
    start = [str(row.slot), row.task, label(row.profile, row.control), row.outcome.replace("_", " ")]
    if row.receipt:
        return start + _receipt_cells(row.receipt)
    return [*start, row.note or "-", "-", "-", "-", "-"]


def _slots(rows: Sequence[SlotRow]) -> Section:
    return Section(
        "Slots",
        ["Slot", "Task", "Profile", "Outcome", "Process", "Verdict", "Passes", "Agent", "Verification"],
        [_slot_row(row) for row in rows],
    )


def _routing_row(routing: Routing) -> list[str]:
    return [
        routing.task,
        _number(routing.prompt_bytes),
        routing.state,
        routing.prediction or "-",
        _yes_or_no(routing.truncated),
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
        yield [name.capitalize(), _number(count)]
    for pause in run.pauses:
        yield ["Pause", f"after slot {earlier_slots + pause.after_slot} ({pause.reason})"]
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
    for number, run in enumerate(runs):
        title = f"Ledger of continuation {number}" if number else "Ledger"
        yield Section(title, ["Fact", "Value"], list(_ledger_facts(run, earlier_slots)))
        earlier_slots += run.status.reservations


def sections(summary: ExperimentSummary) -> Iterator[Section]:
    yield _acceptance(summary.profiles)
    if summary.pairs:
        yield _pairs(summary.pairs)
    yield _usage(summary.profiles)
    yield _models(summary.profiles)
    yield _slots(summary.slots)
    if summary.routings:
        yield _router(summary.routings)
    yield from _ledgers(summary.parts)
