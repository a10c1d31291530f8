"""Earlier attempts at items, from a JSON array or from JSON lines such as `riido batch` writes."""

from collections.abc import Iterator
from pathlib import Path

from riido.adopt import limits
from riido.adopt.proposal import EarlierAttempt
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord
from riido.core.text import printable

_SUCCESSES = ("accepted", "done", "passed", "resolved", "succeeded", "success", "ok")


class AttemptRow(ForeignRecord):
    """One of `id`, `item` and `instance_id` names the item. Other keys are let through."""

    status: str = "failed"
    id: str | None = None
    item: str | None = None
    instance_id: str | None = None
    reason: str | None = None


def _rows_by_place(path: Path) -> dict[str, AttemptRow]:
    text = files.read_text(path, limits.ISSUES)
    if text.lstrip().startswith("["):
        entries = records.decode(text, list[AttemptRow], path)
        return {f"{path}, entry {number}": row for number, row in enumerate(entries, 1)}
    rows = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{path}, line {number}"
            rows[place] = records.decode(line, AttemptRow, place)
    return rows


def failures(path: Path) -> Iterator[tuple[str, EarlierAttempt]]:
    """Each attempt that did not succeed, with its item's id."""
    for place, row in _rows_by_place(path).items():
        name = row.item or row.instance_id or row.id
        if not name:
            raise Refusal("invalid_file", f"{place} names no item", "Give it `id`, `item` or `instance_id`.")
        if row.status.strip().lower() not in _SUCCESSES:
            attempt = EarlierAttempt(source=printable(place), status=row.status, reason=row.reason or "")
            yield name.strip(), attempt
