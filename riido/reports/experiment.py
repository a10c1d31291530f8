"""An experiment's report in words and tables, which the terminal, Markdown and HTML each lay out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.core.text import printable
from riido.experiments.analysis.summary import Acceptance, Pair, Part, Row, Summary
from riido.experiments.counts.tally import FINAL_REQUESTS_FOR_A_CLAIM
from riido.experiments.ledger.receipts import Usage

UNKNOWN = "unknown"
_STATEMENTS = {"ci": "CI", "source_review": "Review of the source", "training_review": "Review for training"}


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def label(profile: str, control: bool) -> str:
    return profile + " (control)" * control


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _number(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def _seconds(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.2f} s"


def _span(least: float, most: float) -> str:
    return f"{least:.1%}" if least == most else f"{least:.1%} to {most:.1%}"


def headlines(summary: Summary) -> Iterator[str]:
    finals = (
        f"{_some(summary.protected_final_requests, 'protected final request')} in the domain {summary.domain}"
    )
    if summary.missing_final_requests:
        needs = f"a performance claim needs {FINAL_REQUESTS_FOR_A_CLAIM:,}"
        needs += f", so {summary.missing_final_requests:,} are missing"
        yield f"This is a development observation. It has {finals}; {needs}."
    else:
        yield f"With {finals}, this can support a performance claim."
    if all(profile.control for profile in summary.profiles):
        yield "Every slot is a control. No model took part, and nothing here is a model's result."
    elif winners := [pair for pair in summary.pairs if pair.winner]:
        for pair in winners:
            other = pair.second if pair.winner == pair.first else pair.first
            yield f"{pair.winner} is ahead of {other} on these requests (p = {pair.p_value:.2g})."
    else:
        yield "The data support no winner."
    models, controls = summary.model_attempts, summary.controls
    yield (
        f"{_some(models.records, 'model attempt')} on {_some(models.requests, 'distinct request')}; "
        f"{_some(controls.records, 'control')} on {_some(controls.requests, 'distinct request')}."
    )
    if left := sum(row.outcome == "not_run" for row in summary.slots):
        yield f"Not run: {left:,} of {_some(len(summary.slots), 'slot')}."
    yield f"Eligible for training: {'yes' if summary.training_eligible else 'no'}."


def _slot(row: Row) -> list[str]:
    start = [str(row.slot), row.task, label(row.profile, row.control), row.outcome.replace("_", " ")]
    if not (receipt := row.receipt):
        return [*start, row.note or "-", *["-"] * 4]
    verdict, seconds = receipt.verdict, (receipt.agent_seconds, receipt.verification_seconds)
    process = receipt.process + f" (exit {receipt.exit_code})" * bool(receipt.exit_code)
    judged = verdict.status + f" ({verdict.reason})" * (verdict.status != "accepted")
    passes = "not collected" if verdict.terminal_passes is None else str(verdict.terminal_passes)
    return [*start, process, judged, passes, *map(_seconds, seconds)]


def _acceptance(each: Acceptance) -> list[str]:
    accepted, rejected, unknown, left = map(_number, each.outcomes.values())
    unknown += f" ({each.unknown_by_candidate:,} by the candidate)" * bool(each.unknown_by_candidate)
    counted = [_number(each.requests), accepted, rejected, unknown, left]
    return [label(each.profile, each.control), *counted, _span(*each.bounds), _span(*each.interval)]


def _pair(pair: Pair) -> list[str]:
    counted = map(_number, (pair.requests, pair.first_ahead, pair.second_ahead, pair.tied, pair.undecided))
    judged = ["-", "none: a control"] if pair.control else [f"{pair.p_value:.2g}", pair.winner or "none"]
    return [pair.first, pair.second, *counted, *judged]


def _cost(each: Acceptance) -> list[str]:
    tokens = [_number(getattr(each.usage, name, None)) for name in Usage.model_fields]
    seen = f"{each.attempts_with_usage:,} of {sum(each.outcomes.values()) - each.outcomes['not_run']:,}"
    seconds = map(_seconds, (each.median_agent_seconds, each.median_verification_seconds))
    return [label(each.profile, each.control), seen, *tokens, *seconds]


def _models(each: Acceptance) -> list[str]:
    asked = [each.requested_model or "none", each.requested_effort or "-"]
    return [label(each.profile, each.control), each.adapter, *asked, ", ".join(each.served_models) or UNKNOWN]


def _facts(part: Part, before: int) -> Iterator[list[str]]:
    status = part.status
    yield ["Manifest", part.manifest]
    yield ["State", status.state.replace("_", " ") + f": {status.stop_reason}" * status.stopped]
    for name in "slots", "reservations", "start_markers", "terminal_receipts", "launch_state_unknown":
        yield [name.replace("_", " ").capitalize(), _number(getattr(status, name))]
    yield from (
        ["Pause", f"after slot {before + pause.after_slot} ({pause.reason})"] for pause in part.pauses
    )
    for gates in part.gates[:1]:
        yield ["Frozen in commit", gates.frozen_commit]
        yield ["riido", f"{gates.riido_version}, {gates.riido_origin} {gates.riido_commit or ''}".strip()]
        yield [
            "Gates passed",
            f"tasks: {len(gates.controls):,}, profiles: {len(gates.probed_profiles)}",
        ]
    yield from ([f"Program of {name}", digest] for name, digest in part.programs.items())
    for name, title in _STATEMENTS.items():
        said = getattr(part.statements, name)
        yield [title, f"stated by the maintainer: {said}" if said else "absent"]


def sections(summary: Summary) -> Iterator[Section]:
    yield Section(
        "Acceptance",
        ["Profile", "Requests", "Accepted", "Rejected", "Unknown", "Not run", "Share", "95% interval"],
        [*map(_acceptance, summary.profiles)],
        "The share is a mean over distinct requests. Where it is a range, unknown and unrun slots count "
        "as failures at one end and as successes at the other.",
    )
    if summary.pairs:
        yield Section(
            "Paired by request",
            [
                "First",
                "Second",
                "Requests",
                "First ahead",
                "Second ahead",
                "Tied",
                "Undecided",
                "p",
                "Winner",
            ],
            [*map(_pair, summary.pairs)],
            "An exact sign test, adjusted for the number of pairs. The undecided count against the leader.",
        )
    yield Section(
        "Usage and time",
        ["Profile", "With usage", "Input", "Cached", "Cache writes", "Output", "Agent", "Verification"],
        [*map(_cost, summary.profiles)],
        "Tokens are totals, given only if every attempt has them; input includes cached tokens. Times are "
        "medians. None of this establishes money saved.",
    )
    yield Section(
        "Models",
        ["Profile", "Adapter", "Requested", "Effort", "Served"],
        [*map(_models, summary.profiles)],
        "The served model is what the agent program reported. No provider attests it.",
    )
    header = ["Slot", "Task", "Profile", "Outcome", "Process", "Verdict", "Passes", "Agent", "Verification"]
    yield Section("Slots", header, [*map(_slot, summary.slots)])
    if summary.routings:
        cut = {True: "yes", False: "no", None: UNKNOWN}
        rows = [
            [r.task, _number(r.prompt_bytes), r.state, r.prediction or "-", cut[r.truncated]]
            for r in summary.routings
        ]
        note = "Asked before any attempt. Its answers changed no slot."
        yield Section("Router", ["Task", "Prompt bytes", "Answer", "Prediction", "Truncated"], rows, note)
    before = 0
    for number, part in enumerate(summary.parts):
        title = f"Ledger of continuation {number}" if number else "Ledger"
        yield Section(title, ["Fact", "Value"], [*_facts(part, before)])
        before += part.status.reservations


def _as_markdown_text(text: str) -> str:
    # An underscore inside a word means nothing to Markdown.
    return re.sub(
        r"[\\`*\[\]<>|&~#$!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(printable(text).split())
    )


def markdown(summary: Summary) -> bytes:
    lines = [f"# Experiment {_as_markdown_text(summary.id)}", ""]
    lines += [f"- {_as_markdown_text(line)}" for line in headlines(summary)]
    for title, header, rows, note in sections(summary):
        table = [header, ["---"] * len(header), *rows]
        lines += ["", f"## {title}", "", *(f"| {' | '.join(map(_as_markdown_text, row))} |" for row in table)]
        lines += ["", note] if note else []
    return "\n".join([*lines, ""]).encode()
