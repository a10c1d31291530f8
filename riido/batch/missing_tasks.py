"""Say why an id has no task, from what `riido task import` recorded beside the tasks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from riido.batch.predictions import BadRow
from riido.core import journal, limits, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord

_OUTCOMES_FILE = "outcomes.jsonl"
_NO_RECORD = "not_in_folder"


class _ImportOutcome(ForeignRecord):
    item: str
    status: str
    reason: str


def _import_reasons(tasks: Path) -> dict[str, str]:
    """They only explain, so a file that is missing or damaged stops nothing."""
    latest = {}
    with suppress(Refusal, OSError):
        for line in journal.read(tasks / _OUTCOMES_FILE, limits.RECORD):
            with suppress(records.Invalid):
                outcome = records.parse(line.data, _ImportOutcome)
                latest[outcome.item] = outcome
    return {item: outcome.reason for item, outcome in latest.items() if outcome.status != "kept"}


def explained(bad: Sequence[BadRow], tasks: Path) -> list[BadRow]:
    if not any(row.lacks_task for row in bad):
        return list(bad)
    reasons = _import_reasons(tasks)
    rows = []
    for row in bad:
        if row.lacks_task and row.instance_id in reasons:
            reason = reasons[row.instance_id]
            message = f"{row.message}: the import left it out as {reason}"
            rows.append(row.model_copy(update={"message": message, "import_reason": reason}))
        else:
            rows.append(row)
    return rows


def ids_by_reason(bad: Iterable[BadRow]) -> dict[str, list[str]]:
    """The ids that have no task. The commonest reason is first."""
    ids: dict[str, set[str]] = defaultdict(set)
    for row in bad:
        if row.lacks_task and row.instance_id:
            ids[row.import_reason or _NO_RECORD].add(row.instance_id)
    reasons = sorted(ids, key=lambda reason: (-len(ids[reason]), reason))
    return {reason: sorted(ids[reason]) for reason in reasons}
