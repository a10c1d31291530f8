"""Read SWE-bench predictions: JSON Lines, an array, or an object keyed by id."""

import codecs
import json
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from riido.batch import limits
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord, Record
from riido.core.text import printable
from riido.task.definition import TASK_ID


class Prediction(ForeignRecord):
    """Other keys are allowed. In an object keyed by id, `instance_id` may be left out."""

    instance_id: str | None = None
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


def _past_punctuation(text: str, at: int) -> int:
    while text[at] in " \t\r\n,:":
        at += 1
    return at


def _members(text: str) -> Iterator[tuple[int, str | None, Any]]:
    """Yield the line, the key if there is one, and the value of each member of a valid array or object."""
    decoder, line, counted = json.JSONDecoder(), 1, 0
    at = _past_punctuation(text, 0)
    is_keyed, at = text[at] == "{", _past_punctuation(text, at + 1)

    def following() -> Any:
        nonlocal at
        value, at = decoder.raw_decode(text, at)
        at = _past_punctuation(text, at)
        return value

    while text[at] not in "]}":
        line, counted = line + text.count("\n", counted, at), at
        yield line, following() if is_keyed else None, following()


def _values(data: bytes, path: Path) -> Iterator[tuple[int, str | None, Any]]:
    """Python's own json is used, because it wrote most of these files, with its NaN and lone surrogates."""
    if re.match(rb"\s*[\[{]", data):
        try:
            whole = json.loads(text := data.decode())
        except (ValueError, RecursionError) as error:
            # Read line by line, a damaged array or object would give an error for every line.
            if re.match(rb"\s*(?:\[\s*\{|\{\s*\n)", data):
                raise Refusal("invalid_file", f"{path} is not valid JSON: {error}", "Correct it.") from error
        else:
            is_one_row = isinstance(whole, dict) and not whole.keys().isdisjoint(Prediction.model_fields)
            yield from [(1, None, whole)] if is_one_row else _members(text)
            return
    for number, line in enumerate(BytesIO(data), 1):
        try:
            yield from [(number, None, json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            yield number, None, ValueError(getattr(error, "msg", error))


def _row(line: int, name: str | None, value: Any) -> Row | BadRow:
    try:
        if isinstance(value, ValueError):
            raise value
        if isinstance(value, dict):
            # pandas writes NaN for what is missing.
            value = {key: None if each != each else each for key, each in value.items()}
        given = Prediction.model_validate(value)
        patch = (given.model_patch or "").encode(errors="surrogateescape")
    except records.Invalid as error:
        return BadRow(
            line=line,
            code="invalid_row",
            message=printable(f"the row is not valid: {records.complaint(error, Prediction)}"),
        )
    except ValueError as error:
        return BadRow(line=line, code="invalid_row", message=printable(f"the row is not valid: {error}"))
    instance_id, model = given.instance_id or name or "", given.model_name_or_path
    if not re.match(TASK_ID, instance_id):
        return BadRow(
            line=line, code="invalid_row", message="the row's instance_id is missing, or is not a task's id"
        )
    return Row(line, instance_id, model and model.encode(errors="replace").decode(), patch)


def read_predictions(path: Path) -> tuple[list[Row], list[BadRow]]:
    data = files.read_bytes(path, limits.PREDICTIONS).removeprefix(codecs.BOM_UTF8)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal("not_utf8", f"{path} is UTF-16", "Save it as UTF-8.")
    rows: list[Row | BadRow] = []
    for line, name, value in _values(data, path):
        rows.append(_row(line, name, value))
        limits.ROWS.check(len(rows), path)
    if not rows:
        raise Refusal("invalid_file", f"{path} holds no prediction", "See `riido schema prediction`.")
    return [row for row in rows if isinstance(row, Row)], [row for row in rows if isinstance(row, BadRow)]
