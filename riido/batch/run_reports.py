"""SWE-bench's run reports, one for each model."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from riido.batch.predictions import BadRow, PredictionRow
from riido.batch.results import KeptResult
from riido.batch.scores import UNNAMED
from riido.core import records
from riido.core.digests import key

RunReport = dict[str, int | list[str] | dict[str, str]]
# An id with several rows takes the first of these that any of them has.
_KINDS = ("unresolved", "empty_patch", "error", "resolved")


class _Class(NamedTuple):
    kind: str
    # Some errors are also listed as an `infra_failure` or an `ambiguous_failure`, with a reason.
    failure: str | None = None
    reason: str = ""


def _class_of_verdict(patch: bytes, result: KeptResult) -> _Class:
    if not patch:
        return _Class("empty_patch")
    if result.cause == "environment":
        return _Class("error", "infra_failure", result.reason)
    if result.reason == "wall_limit":
        return _Class("error", "ambiguous_failure", "tests_timed_out")
    # The harness has no tool that applies white space alone.
    does_not_apply = result.reason == "patch_does_not_apply" or patch.isspace()
    if does_not_apply or result.status == "verifier_unknown":
        return _Class("error")
    return _Class("resolved" if result.status == "accepted" else "unresolved")


def _class_of_bad_row(row: BadRow) -> _Class:
    return _Class("error", "infra_failure", row.code) if row.cause == "environment" else _Class("error")


def _run_report(classes_by_id: Mapping[str, list[_Class]], tasks: Collection[str]) -> RunReport:
    """The tasks stand for the harness's data set. An id outside it is submitted, and in no other class."""
    ids: dict[str, list[str]] = {name: [] for name in (*_KINDS, "infra_failure", "ambiguous_failure")}
    reasons = {}
    for instance_id in sorted(classes_by_id.keys() & tasks):
        kind, failure, reason = min(classes_by_id[instance_id], key=lambda each: _KINDS.index(each.kind))
        ids[kind].append(instance_id)
        if failure:
            ids[failure].append(instance_id)
            reasons[instance_id] = reason
    ids["submitted"] = sorted(classes_by_id)
    ids["completed"] = sorted(ids["resolved"] + ids["unresolved"])
    report: RunReport = {"schema_version": 2, "total_instances": len(tasks), "failure_reasons": reasons}
    for name, members in ids.items():
        report[f"{name}_instances"] = len(members)
        report[f"{name}_ids"] = members
    report["incomplete_ids"] = sorted(set(tasks) - set(classes_by_id))
    return report


def run_reports(
    results: Iterable[tuple[PredictionRow, KeptResult]], bad: Iterable[BadRow], tasks: Collection[str]
) -> dict[str, RunReport]:
    """Each model's report. `tasks` are the ids that a model could have submitted."""
    classes = [(row.model, row.instance_id, _class_of_verdict(row.patch, result)) for row, result in results]
    classes += [
        (row.model_name_or_path, row.instance_id, _class_of_bad_row(row)) for row in bad if row.instance_id
    ]
    by_model: dict[str, dict[str, list[_Class]]] = defaultdict(dict)
    for model, instance_id, found in classes:
        by_model[model or UNNAMED].setdefault(instance_id, []).append(found)
    return {model: _run_report(by_model[model], tasks) for model in sorted(by_model)}


def _file_name(model: str) -> str:
    name = re.sub(r"[^\w.-]|^[.-]", "_", model.replace("/", "__"), flags=re.ASCII)[:100]
    # A name that lost something gets a digest, so that two models never share a file.
    if name.replace("__", "/") != model:
        name += f"-{key(model)[:8]}"
    return f"{name}.json"


def write_run_reports(reports: Mapping[str, RunReport], folder: Path) -> None:
    for model, report in reports.items():
        records.write(folder / _file_name(model), report, replace=True)
