"""Read SWE-bench predictions: JSON Lines, an array, or an object keyed by id."""

import codecs
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Raw

from riido.batch import limits
from riido.core import files
from riido.core.errors import Refusal
from riido.core.records import Record
from riido.tasks.definition import TaskId


class Prediction(msgspec.Struct, kw_only=True):
    """Other keys are allowed. In an object keyed by id, `instance_id` may be left out."""

    instance_id: TaskId | None = None
    model_name_or_path: str | None = None
    model_patch: str | None


class Row(NamedTuple):
    line: int
    instance_id: str
    model: str | None
    patch: bytes


class BadRow(Record):
    line: int
    code: str
    message: str
    instance_id: str | None = None
    model_name_or_path: str | None = None


def _texts(data: bytes, path: Path) -> Iterator[tuple[int, str | None, bytes]]:
    """Yield each row's line, its key if it has one, and its JSON."""
    try:
        whole: list[Raw] | dict[str, Raw] = msgspec.json.decode(data, type=list[Raw] | dict[str, Raw])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        # Read line by line, a damaged array or object would give an error for every line.
        if re.match(rb"\s*(?:\[\s*\{|\{\s*\n)", data):
            raise Refusal("invalid_file", f"{path} is not valid JSON: {error}", "Correct it.") from error
        yield from ((number, None, line) for number, line in enumerate(BytesIO(data), 1) if line.strip())
        return
    if isinstance(whole, dict) and not whole.keys().isdisjoint(Prediction.__struct_fields__):
        whole = [Raw(data.strip())]
    line, at = 1, 0
    for name, raw in whole.items() if isinstance(whole, dict) else ((None, raw) for raw in whole):
        start = data.index(text := bytes(raw), at)
        line += data.count(b"\n", at, start)
        yield line, name, text
        line, at = line + text.count(b"\n"), start + len(text)


def _row(line: int, name: str | None, text: bytes) -> Row | BadRow:
    try:
        given = msgspec.json.decode(text, type=Prediction)
        instance_id = given.instance_id or (name and msgspec.convert(name, TaskId))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return BadRow(line, "invalid_row", f"the row is not valid: {error}")
    if not instance_id:
        return BadRow(line, "invalid_row", "the row has no instance_id")
    return Row(line, instance_id, given.model_name_or_path, (given.model_patch or "").encode())


def read_predictions(path: Path) -> tuple[list[Row], list[BadRow]]:
    data = files.read_bytes(path, limits.PREDICTIONS).removeprefix(codecs.BOM_UTF8)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal("not_utf8", f"{path} is UTF-16", "Save it as UTF-8.")
    rows: list[Row | BadRow] = []
    for line, name, text in _texts(data, path):
        rows.append(_row(line, name, text))
        limits.ROWS.check(len(rows), path)
    if not rows:
        raise Refusal("invalid_file", f"{path} holds no prediction", "See `riido schema prediction`.")
    return [row for row in rows if isinstance(row, Row)], [row for row in rows if isinstance(row, BadRow)]
