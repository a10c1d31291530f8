"""Count a batch's verdicts, also as SWE-bench's run report."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from riido.batch.predictions import BadRow
from riido.batch.results import Kept
from riido.core.records import Record

RunReport = dict[str, int | list[str]]
# An id with several rows takes the first of these that any of them has.
_KINDS = ("unresolved", "empty_patch", "error", "resolved")


class Summary(Record):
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


def _kind(result: Kept) -> str:
    if result.reason == "no_change":
        return "empty_patch"
    return {"accepted": "resolved", "rejected": "unresolved"}.get(result.status, "error")


def _run_report(kinds: dict[str, str], tasks: Collection[str]) -> RunReport:
    ids = {kind: sorted(name for name, found in kinds.items() if found == kind) for kind in _KINDS}
    ids |= {"submitted": sorted(kinds), "completed": sorted(ids["resolved"] + ids["unresolved"])}
    report: RunReport = {"schema_version": 2, "total_instances": len({*tasks, *kinds})}
    for kind, names in ids.items():
        report |= {f"{kind}_instances": len(names), f"{kind}_ids": names}
    return report | {"incomplete_ids": sorted({*tasks} - {*kinds})}


def summarise(
    results: Sequence[Kept],
    bad: Sequence[BadRow],
    tasks: Collection[str],
    *,
    verified: int,
    resumed: int,
    seconds: float,
) -> Summary:
    outcomes = [(each.model, each.instance_id, _kind(each)) for each in results]
    outcomes += [(row.model_name_or_path, row.instance_id, "error") for row in bad if row.instance_id]
    by_model: dict[str, dict[str, str]] = {}
    for model, instance_id, kind in sorted(outcomes, key=lambda outcome: _KINDS.index(outcome[2])):
        by_model.setdefault(model or "unnamed", {}).setdefault(instance_id, kind)
    statuses = Counter(each.status for each in results)
    return Summary(
        rows=len(results) + len(bad),
        accepted=statuses["accepted"],
        rejected=statuses["rejected"],
        verifier_unknown=statuses["verifier_unknown"],
        unknown_by_environment=sum(each.cause == "environment" for each in results),
        reasons=dict(Counter(each.reason for each in results).most_common()),
        bad_rows=sorted(bad, key=lambda row: row.line),
        verified=verified,
        resumed=resumed,
        reused=len(results) - verified - resumed,
        seconds=round(seconds, 3),
        swebench={model: _run_report(kinds, tasks) for model, kinds in sorted(by_model.items())},
    )
