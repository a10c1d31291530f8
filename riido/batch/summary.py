"""Count a batch's verdicts."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from pydantic import Field

from riido.batch import missing_tasks, scores
from riido.batch.predictions import BadRow, PredictionRow
from riido.batch.results import KeptResult
from riido.batch.run_reports import RunReport, run_reports
from riido.core.records import Record


class BatchSummary(Record):
    schema: Literal["riido.batch-summary/1"] = "riido.batch-summary/1"
    rows: int
    accepted: int
    rejected: int
    verifier_unknown: int
    unknown_by_environment: int
    reasons: dict[str, int]
    bad_rows: list[BadRow]
    # How the verdicts came about: in this run, in an earlier one, or from an identical row.
    verified: int
    resumed: int
    reused: int
    seconds: float
    # By model. An unknown or a bad row is an error there, never a failure.
    swebench: dict[str, RunReport]
    # Absent if empty, as in the summaries of riido 0.1.0.
    models: dict[str, scores.ModelScore] = Field(default_factory=dict, exclude_if=lambda models: not models)
    # The ids among the bad rows that have no task, by the reason for that.
    without_task: dict[str, list[str]] = Field(default_factory=dict, exclude_if=lambda ids: not ids)
    # How many verdicts hold only digests and outcomes, because their tasks are sealed.
    withheld: int = Field(default=0, exclude_if=lambda count: not count)


def summarise(
    answered: Sequence[tuple[PredictionRow, KeptResult]],
    bad: Sequence[BadRow],
    tasks: Collection[str],
    *,
    verified: int,
    resumed: int,
    seconds: float,
) -> BatchSummary:
    results = [result for _, result in answered]
    samples = [
        scores.of_verdict(each.model or scores.UNNAMED, each.instance_id, each.status, each.cause)
        for each in results
    ]
    statuses = Counter(each.status for each in results)
    causes = Counter(each.cause for each in results)
    reasons = Counter(each.reason for each in results)
    return BatchSummary(
        rows=len(results) + len(bad),
        accepted=statuses["accepted"],
        rejected=statuses["rejected"],
        verifier_unknown=statuses["verifier_unknown"],
        unknown_by_environment=causes["environment"],
        reasons=dict(reasons.most_common()),
        bad_rows=list(bad),
        verified=verified,
        resumed=resumed,
        reused=len(results) - verified - resumed,
        seconds=round(seconds, 3),
        swebench=run_reports(answered, bad, tasks),
        models=scores.by_model(samples + scores.of_bad_rows(bad)),
        without_task=missing_tasks.ids_by_reason(bad),
        withheld=sum(each.is_withheld for each in results),
    )
