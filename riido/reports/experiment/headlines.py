"""The result of an experiment in sentences, and then the limits on what may be claimed from it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from riido.experiments.analysis.acceptance import Acceptance
from riido.experiments.analysis.summary import ExperimentSummary
from riido.experiments.counts.tally import FINAL_REQUESTS_FOR_A_CLAIM
from riido.reports.experiment import figures
from riido.reports.experiment.figures import counted, listed

_NAMED_IN_THE_LEAD = 3
_PAUSES = {
    "slot_limit": "the slots that were asked for were done",
    "cost_cap": "the estimated cost reached its cap",
    "cost_unknown": "an attempt's cost was unknown, so the cap could not be kept",
    "ctrl_c": "it was told to end by Ctrl-C",
    "hangup": "its terminal was closed",
    "sigterm": "it was told to end by SIGTERM",
    "service_error": "the agent's service failed",
    "auth_error": "the agent's service refused its credentials",
}


class Caveat(NamedTuple):
    topic: str
    text: str


def label(profile: str, control: bool) -> str:
    return f"{profile} (control)" if control else profile


def ranked(summary: ExperimentSummary) -> list[Acceptance]:
    """Models before controls, and each by what it is known to have solved."""
    return sorted(summary.profiles, key=lambda each: (each.control, -each.bounds[0], each.profile))


def count_tasks(summary: ExperimentSummary) -> int:
    return len({row.task for row in summary.slots})


def _count_requests(summary: ExperimentSummary) -> int:
    return len({row.request for row in summary.slots})


def unit(summary: ExperimentSummary) -> str:
    """What a share is a share of. A reader needs the second word only where it differs from the first."""
    return "task" if count_tasks(summary) == _count_requests(summary) else "distinct request"


def spent(profile: Acceptance) -> int:
    return sum(profile.outcomes.values()) - profile.outcomes["not_run"]


def _has_repeats(profile: Acceptance) -> bool:
    return sum(profile.outcomes.values()) > profile.requests


def _solved(profile: Acceptance, noun: str) -> str:
    least, most = profile.bounds
    if _has_repeats(profile):
        amount = figures.span(least, most)
    elif least < most:
        amount = f"at least {profile.outcomes['accepted']:,}"
    else:
        amount = f"{profile.outcomes['accepted']:,}"
    return f"{amount} of {counted(profile.requests, noun)}"


def lead(summary: ExperimentSummary) -> str:
    """Who solved what, in one sentence. It names controls only where no model ran."""
    tried = [profile for profile in ranked(summary) if spent(profile)]
    if not tried:
        return "No attempt has been made yet."
    first, *others = [profile for profile in tried if not profile.control] or tried
    clauses = [f"{label(first.profile, first.control)} solved {_solved(first, unit(summary))}"]
    for profile in others[: _NAMED_IN_THE_LEAD - 1]:
        amount = _solved(profile, unit(summary)).removesuffix(f" of {counted(first.requests, unit(summary))}")
        clauses.append(f"{label(profile.profile, profile.control)} solved {amount}")
    if more := others[_NAMED_IN_THE_LEAD - 1 :]:
        clauses.append(f"the table has {len(more)} more")
    return "; ".join(clauses) + "."


def winners(summary: ExperimentSummary) -> list[str]:
    models = [profile.profile for profile in ranked(summary) if not profile.control]
    if not models:
        return ["Every slot is a control. No model took part, and nothing here is a model's result."]
    if len(models) == 1:
        return ["Only one model took part, so there is no winner to name."]
    lines = []
    for model in models:
        won = [pair for pair in summary.pairs if pair.winner == model]
        if won:
            losers = listed([pair.second if pair.first == model else pair.first for pair in won])
            weakest = max(pair.p_value for pair in won)
            relation = "p" if weakest < 0.001 else "p =" if len(won) == 1 else "p at most"
            chance = f"{relation} {figures.p_value(weakest)}"
            lines.append(f"{model} is ahead of {losers} on these {unit(summary)}s ({chance}).")
    return lines or [
        "The data support no winner: chance or the unknown outcomes could explain any difference."
    ]


def _in_a_sentence(profile: Acceptance, noun: str) -> str:
    name = label(profile.profile, profile.control)
    if not spent(profile):
        return f"{name} has made no attempt."
    return (
        f"{name} solved {_solved(profile, noun)} (95% interval {figures.span(*profile.interval)}). "
        f"Median time: {figures.duration(profile.median_agent_seconds)}. "
        f"Estimated cost at list prices: {figures.cost_and_unknowns(profile.cost)}."
    )


def _standing(summary: ExperimentSummary) -> str:
    finals = f"{summary.protected_final_requests:,} in the domain {summary.domain}"
    needs = (
        f"A performance claim needs {FINAL_REQUESTS_FOR_A_CLAIM:,} protected final requests: distinct tasks "
        "that were kept out of development, each with a known outcome for every model."
    )
    if not summary.missing_final_requests:
        return f"This result can support a performance claim. {needs} This experiment has {finals}."
    return (
        "This is a development observation: it describes these tasks, and does not show which agent is "
        f"better in general. {needs} This experiment has {finals}."
    )


def pause_in_words(reason: str) -> str:
    return f"{reason}: {_PAUSES[reason]}" if reason in _PAUSES else reason


def _missing_outcomes(summary: ExperimentSummary) -> str:
    outcomes = Counter(row.outcome for row in summary.slots)
    slots = counted(len(summary.slots), "slot")
    sentences = []
    if outcomes["not_run"]:
        sentences.append(f"Not run: {outcomes['not_run']:,} of {slots}.")
    last = summary.parts[-1]
    # A controller that is killed between slots records no pause.
    reasons = [pause.reason for pause in last.pauses if pause.after_slot == last.status.reservations]
    if last.status.state == "paused" and reasons and reasons[-1] in _PAUSES:
        sentences.append(f"The run is paused, because {_PAUSES[reasons[-1]]}.")
    elif last.status.state in ("paused", "running", "stopped"):
        sentences.append(f"The run is {last.status.describe()}.")
    if outcomes["unknown"]:
        sentences.append(f"Outcome unknown: {outcomes['unknown']:,} of {slots}.")
    if outcomes["unknown"] or outcomes["not_run"]:
        sentences.append("These count as neither solved nor failed, so they widen the intervals.")
    return " ".join(sentences)


def _sample(summary: ExperimentSummary) -> str:
    text = "A task is solved when the verifier accepts the candidate. "
    text += "An interval shows how far a share could move on other tasks of the same kind."
    tasks, requests = count_tasks(summary), _count_requests(summary)
    if requests < tasks:
        text += f" The {tasks:,} tasks are {counted(requests, 'distinct request')}, and each counts once."
    if any(map(_has_repeats, summary.profiles)):
        text += " Repeats are averaged, so they do not narrow it."
    return text


def _controls(summary: ExperimentSummary) -> str:
    models, controls = summary.model_attempts, summary.controls
    text = f"Model attempts: {models.records:,}. Attempts by controls: {controls.records:,}."
    return f"A control checks the set-up. It is no model's result, and never wins or loses. {text}"


def _prompts(summary: ExperimentSummary) -> str:
    drafts, written = summary.draft_prompts, summary.model_written_prompts
    are_drafts = "is a draft" if drafts == 1 else "are drafts"
    prompts = counted(count_tasks(summary), "prompt")
    were_written = "was written" if written == 1 else "were written"
    text = f"Of {prompts}, {drafts:,} {are_drafts} and {written:,} {were_written} by a model."
    if drafts or written:
        text += " Such a prompt may leave out what the tests demand, so a failure there may be the prompt's."
    return text


def _time(summary: ExperimentSummary) -> str:
    # A continuation may have another concurrency.
    counts = list(dict.fromkeys(part.concurrency for part in summary.parts))
    if counts == [1]:
        return "Attempts ran one at a time (concurrency 1). Times are wall times, and depend on the machine."
    at_a_time = ", and then ".join(f"{count:,}" for count in counts)
    return (
        f"Attempts ran up to {at_a_time} at a time (concurrency {at_a_time}). They shared the machine and "
        "the services, so compare their times only with a run of the same concurrency."
    )


def _cost(summary: ExperimentSummary) -> str:
    text = "Cost is an estimate at list prices, not a bill. "
    if summary.cost:
        text += f"In all it is {figures.cost_and_unknowns(summary.cost)}. "
    else:
        text += "No attempt has an estimate, so it is unknown, not zero. "
    caps = list(dict.fromkeys(part.max_usd for part in summary.parts))
    if caps == [None]:
        return text + "There was no cap on it."
    amounts = ", and then ".join("none" if cap is None else figures.dollars(cap) for cap in caps)
    return text + f"The cap, past which no attempt starts, was {amounts}."


def _sealed(summary: ExperimentSummary, is_private: bool) -> str:
    sealed = f"Sealed: {len(summary.sealed_tasks):,} of {counted(count_tasks(summary), 'task')}."
    if is_private:
        return f"{sealed} This report shows their diffs, tests and steps, so it must not be shared."
    return (
        f"{sealed} This report holds only their digests and outcomes: no prompt, contract, reference, "
        "diff, test or step."
    )


def caveats(summary: ExperimentSummary, *, is_private: bool = False) -> Iterator[Caveat]:
    yield Caveat("Standing", _standing(summary))
    if missing := _missing_outcomes(summary):
        yield Caveat("Missing outcomes", missing)
    yield Caveat("Intervals", _sample(summary))
    if any(profile.control for profile in summary.profiles):
        yield Caveat("Controls", _controls(summary))
    yield Caveat("Prompts", _prompts(summary))
    yield Caveat("Time", _time(summary))
    yield Caveat("Cost", _cost(summary))
    if summary.sealed_tasks:
        yield Caveat("Sealed tasks", _sealed(summary, is_private))
    yield Caveat("Training", f"Eligible for training: {figures.yes_or_no(summary.training_eligible)}.")


def in_brief(summary: ExperimentSummary) -> list[str]:
    """The whole opening as sentences, for a page that has no room for its table."""
    results = [_in_a_sentence(profile, unit(summary)) for profile in ranked(summary)]
    return [*results, *winners(summary), *(caveat.text for caveat in caveats(summary))]
