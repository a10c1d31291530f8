"""What the receipts support, and no more. The terminal, Markdown and HTML all show this one structure."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from riido.core.records import Record, is_absent
from riido.experiments.analysis import acceptance, costs, pairs
from riido.experiments.analysis.acceptance import Acceptance
from riido.experiments.analysis.costs import EstimatedCost
from riido.experiments.analysis.pairs import ProfilePair
from riido.experiments.analysis.rows import SlotRow, slot_rows
from riido.experiments.counts import tally
from riido.experiments.counts.tally import CountedAttempt, Counts, Coverage
from riido.experiments.ledger.receipts import Gates, Routing
from riido.experiments.ledger.results import LedgerStatus
from riido.experiments.ledger.rules import Paused
from riido.experiments.ledger.runs import RecordedRun
from riido.experiments.plan.experiment_file import Statements
from riido.experiments.plan.plan_files import ExperimentPlan


def _is_empty(value: object) -> bool:
    return not value


class RunSummary(Record):
    """One manifest and its ledger. An experiment that was stopped and continued has several."""

    manifest: str
    riido: str
    programs: dict[str, str]
    status: LedgerStatus
    gates: list[Gates]
    pauses: list[Paused]
    statements: Statements
    concurrency: int = Field(default=1, exclude_if=lambda slots: slots == 1)
    max_usd: float | None = Field(default=None, exclude_if=is_absent)


class ExperimentSummary(Record):
    schema: Literal["riido.experiment-report/1"] = "riido.experiment-report/1"
    id: str
    domain: str
    standing: Literal["development observation", "performance claim"]
    protected_final_requests: int
    missing_final_requests: int
    training_eligible: bool
    model_attempts: Coverage
    controls: Coverage
    parts: list[RunSummary]
    slots: list[SlotRow]
    profiles: list[Acceptance]
    pairs: list[ProfilePair]
    routings: list[Routing]
    # Each of the rest is absent where there is none, so what an earlier riido ran keeps its report.
    cost: EstimatedCost | None = Field(default=None, exclude_if=is_absent)
    draft_prompts: int = Field(default=0, exclude_if=_is_empty)
    model_written_prompts: int = Field(default=0, exclude_if=_is_empty)
    sealed_tasks: list[str] = Field(default_factory=list, exclude_if=_is_empty)


def _run_summary(run: RecordedRun) -> RunSummary:
    manifest = run.plan.manifest
    return RunSummary(
        manifest=run.plan.digest,
        riido=manifest.riido,
        programs={name: agent.program for name, agent in manifest.agents.items()},
        status=run.results.status,
        gates=run.results.gates,
        pauses=run.results.pauses,
        statements=manifest.statements,
        concurrency=manifest.concurrency,
        max_usd=manifest.max_usd,
    )


def _count_attempts(runs: Sequence[RecordedRun]) -> Counts:
    attempts: list[CountedAttempt] = []
    for run in runs:
        attempts += tally.attempts_of(run).values()
    return tally.count([], attempts)


def _count_final_requests(plan: ExperimentPlan, rows: Sequence[SlotRow]) -> int:
    """Final requests with a known outcome for every model. The gates saw that they were protected."""
    of_models = [row for row in rows if not row.control]
    if not of_models:
        return 0
    known: dict[str, set[int]] = {row.profile: set() for row in of_models}
    for row in of_models:
        is_final = plan.children[row.task].request.is_final_in(plan.manifest.domain)
        if is_final and row.outcome in ("accepted", "rejected"):
            known[row.profile].add(row.request)
    return len(set.intersection(*known.values()))


def summarise(runs: Sequence[RecordedRun]) -> ExperimentSummary:
    """`runs` are an experiment and its continuations, in their order."""
    plan = runs[0].plan
    rows = slot_rows(runs)
    shares = {}
    profiles = []
    for name, agent in plan.manifest.agents.items():
        own_rows = [row for row in rows if row.profile == name]
        if own_rows:
            shares[name] = acceptance.bounds_by_request(own_rows)
            profiles.append(acceptance.of_profile(name, agent.profile, own_rows, shares[name]))

    counts = _count_attempts(runs)
    model_records = counts.model_attempts.records
    finals = _count_final_requests(plan, rows)
    missing_finals = tally.missing_for_a_claim(finals)
    prompt_kinds = [child.prompt_kind for child in plan.children.values()]
    return ExperimentSummary(
        id=plan.manifest.id,
        domain=plan.manifest.domain,
        standing="development observation" if missing_finals else "performance claim",
        protected_final_requests=finals,
        missing_final_requests=missing_finals,
        training_eligible=model_records > 0 and counts.training_eligible_records == model_records,
        model_attempts=counts.model_attempts,
        controls=counts.controls,
        parts=[_run_summary(run) for run in runs],
        slots=rows,
        profiles=profiles,
        pairs=pairs.compare(profiles, shares),
        routings=runs[0].results.routings or [],
        cost=costs.total(rows),
        draft_prompts=prompt_kinds.count("draft"),
        model_written_prompts=prompt_kinds.count("model_written"),
        sealed_tasks=sorted(plan.sealed_tasks()),
    )
