"""Count a batch's verdicts."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from riido.batch.predictions import BadRow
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


def summarise(
    results: Sequence[KeptResult],
    bad: Sequence[BadRow],
    tasks: Collection[str],
    *,
    verified: int,
    resumed: int,
    seconds: float,
) -> BatchSummary:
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
        bad_rows=sorted(bad, key=lambda row: row.line),
        verified=verified,
        resumed=resumed,
        reused=len(results) - verified - resumed,
        seconds=round(seconds, 3),
        swebench=run_reports(results, bad, tasks),
    )
