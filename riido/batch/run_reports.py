"""SWE-bench's run reports, one for each model."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from riido.batch.predictions import BadRow
from riido.batch.results import KeptResult
from riido.core import records
from riido.core.digests import key

RunReport = dict[str, int | list[str]]
# An id with several rows takes the first of these that any of them has.
_KINDS = ("unresolved", "empty_patch", "error", "resolved")


def _kind(result: KeptResult) -> str:
    if result.reason == "no_change":
        return "empty_patch"
    return {"accepted": "resolved", "rejected": "unresolved"}.get(result.status, "error")


def _run_report(kinds_by_id: Mapping[str, list[str]], tasks: Collection[str]) -> RunReport:
    ids: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for instance_id, kinds in sorted(kinds_by_id.items()):
        kind = min(kinds, key=_KINDS.index)
        ids[kind].append(instance_id)
    ids["submitted"] = sorted(kinds_by_id)
    ids["completed"] = sorted(ids["resolved"] + ids["unresolved"])
    report: RunReport = {"schema_version": 2, "total_instances": len({*tasks, *kinds_by_id})}
    for kind, names in ids.items():
        report[f"{kind}_instances"] = len(names)
        report[f"{kind}_ids"] = names
    report["incomplete_ids"] = sorted(set(tasks) - set(kinds_by_id))
    return report


def run_reports(
    results: Sequence[KeptResult], bad: Sequence[BadRow], tasks: Collection[str]
) -> dict[str, RunReport]:
    """Each model's report. `tasks` are the ids that a model could have submitted."""
    outcomes = [(result.model, result.instance_id, _kind(result)) for result in results]
    outcomes += [(row.model_name_or_path, row.instance_id, "error") for row in bad if row.instance_id]
    by_model: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for model, instance_id, kind in outcomes:
        by_model[model or "unnamed"].setdefault(instance_id, []).append(kind)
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
