"""Earlier attempts at items, from a JSON array or from JSON lines such as `riido batch` writes."""

from collections.abc import Iterator
from pathlib import Path

from riido.adopt import limits
from riido.adopt.proposal import Attempt
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord
from riido.core.text import printable

_SUCCESSES = ("accepted", "done", "passed", "resolved", "succeeded", "success", "ok")


class Row(ForeignRecord):
    """One of `id`, `item` and `instance_id` names the item. Other keys are let through."""

    status: str = "failed"
    id: str | None = None
    item: str | None = None
    instance_id: str | None = None
    reason: str | None = None


def failures(path: Path) -> Iterator[tuple[str, Attempt]]:
    """Each attempt that did not succeed, with its item's id."""
    text = files.read_text(path, limits.ISSUES)
    if text.lstrip().startswith("["):
        rows = {f"{path}, entry {n}": row for n, row in enumerate(records.decode(text, list[Row], path), 1)}
    else:
        lines = {f"{path}, line {n}": line for n, line in enumerate(text.split("\n"), 1) if line.strip()}
        rows = {place: records.decode(line, Row, place) for place, line in lines.items()}
    for place, row in rows.items():
        name = row.item or row.instance_id or row.id
        if not name:
            raise Refusal("invalid_file", f"{place} names no item", "Give it `id`, `item` or `instance_id`.")
        if row.status.strip().lower() not in _SUCCESSES:
            yield name.strip(), Attempt(source=printable(place), status=row.status, reason=row.reason or "")
