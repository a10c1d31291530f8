"""Read the predictions of SWE-bench or Multi-SWE-bench: JSON Lines, an array, or an object keyed by id."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from riido.batch import limits
from riido.core import files, records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord, Record
from riido.core.text import is_utf16, printable, without_bom
from riido.task.definition import TASK_ID
from riido.verify.verdict import Cause

_STARTS_AS_JSON = re.compile(rb"\s*[\[{]")
# An array of rows, or an indented object. JSON Lines never start so.
_STARTS_AS_ONE_VALUE = re.compile(rb"\s*(?:\[\s*\{|\{\s*\n)")
_KEYS_OF_A_ROW = ("instance_id", "model_name_or_path", "model_patch", "fix_patch")


class Prediction(ForeignRecord):
    """Other keys are allowed. In an object keyed by id, `instance_id` may be left out."""

    instance_id: str | None = None
    model_name_or_path: str | None = None
    model_patch: str | None


class MultiPrediction(ForeignRecord):
    """Multi-SWE-bench's. Without `instance_id`, the task's id is `ORG__REPO-NUMBER`."""

    org: str | None = None
    repo: str | None = None
    number: int | str | None = None
    instance_id: str | None = None
    model_name_or_path: str | None = None
    fix_patch: str | None


class PredictionRow(NamedTuple):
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
    # Absent if the fault is the row's or the task's. `candidate` is for a patch that riido refuses to read.
    cause: Cause | None = Field(default=None, exclude_if=lambda cause: cause is None)
    # Why `riido task import` made no task of this id.
    import_reason: str | None = Field(default=None, exclude_if=lambda reason: reason is None)
    # Whether its task is known to be sealed.
    sealed: bool = Field(default=False, exclude_if=lambda sealed: not sealed)

    @property
    def lacks_task(self) -> bool:
        return self.code == "unknown_task"


def _invalid_row(line: int, why: object) -> BadRow:
    return BadRow(line=line, code="invalid_row", message=printable(f"the row is not valid: {why}"))


def _none_for_nan(value: object) -> object:
    """pandas writes NaN for what is missing."""
    return None if isinstance(value, float) and math.isnan(value) else value


def _own_id(given: Prediction | MultiPrediction) -> str | None:
    if isinstance(given, Prediction) or given.instance_id:
        return given.instance_id
    if None in (given.org, given.repo, given.number):
        return None
    return f"{given.org}__{given.repo}-{given.number}"


def _row(line: int, value: Any, default_id: str = "") -> PredictionRow | BadRow:
    if isinstance(value, dict):
        value = {name: _none_for_nan(each) for name, each in value.items()}
    is_multi = isinstance(value, dict) and "fix_patch" in value and "model_patch" not in value
    kind, patch_key = (MultiPrediction, "fix_patch") if is_multi else (Prediction, "model_patch")
    try:
        given = kind.model_validate(value)
    except records.Invalid as error:
        return _invalid_row(line, records.complaint(error, kind))
    try:
        # Python writes a byte that is not UTF-8 as a surrogate. Any other surrogate stands for nothing.
        patch = (value[patch_key] or "").encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        return _invalid_row(line, f"at `{patch_key}`, {error}")
    instance_id = _own_id(given) or default_id
    if not re.match(TASK_ID, instance_id):
        message = "the row's instance_id is missing, or is not a task's id"
        if is_multi:
            message = "the row's org, repo or number is missing, or they make no task's id"
        return BadRow(line=line, code="invalid_row", message=message)
    model = given.model_name_or_path
    if model is not None:
        # The results are UTF-8, which has no surrogates.
        model = model.encode(errors="replace").decode()
    return PredictionRow(line, instance_id, model, patch)


def _past_punctuation(text: str, at: int) -> int:
    while text[at] in " \t\r\n,:":
        at += 1
    return at


def _rows_of_members(text: str) -> Iterator[PredictionRow | BadRow]:
    """Read a valid array or object again, one member at a time, to learn the line where each starts."""
    decoder = json.JSONDecoder()
    opening = _past_punctuation(text, 0)
    at = _past_punctuation(text, opening + 1)
    line = 1
    previous_start = 0
    while text[at] not in "]}":
        line += text.count("\n", previous_start, at)
        previous_start = at
        name = ""
        if text[opening] == "{":
            name, at = decoder.raw_decode(text, at)
            at = _past_punctuation(text, at)
        value, at = decoder.raw_decode(text, at)
        at = _past_punctuation(text, at)
        yield _row(line, value, default_id=name)


def _rows_of_lines(data: bytes) -> Iterator[PredictionRow | BadRow]:
    for number, line in enumerate(BytesIO(data), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            # Its full text would call every line the first.
            yield _invalid_row(number, error.msg)
        except (ValueError, RecursionError) as error:
            yield _invalid_row(number, error)
        else:
            yield _row(number, value)


def _rows(data: bytes, path: Path) -> Iterable[PredictionRow | BadRow]:
    """Python's own json is used, because it wrote most of these files, with its NaN and lone surrogates."""
    if not _STARTS_AS_JSON.match(data):
        return _rows_of_lines(data)
    try:
        text = data.decode()
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        # Read line by line, a damaged array or object would give an error for every line.
        if _STARTS_AS_ONE_VALUE.match(data):
            raise Refusal("invalid_file", f"{path} is not valid JSON: {error}", "Correct it.") from error
        return _rows_of_lines(data)
    is_one_row = isinstance(whole, dict) and any(name in whole for name in _KEYS_OF_A_ROW)
    if is_one_row:
        return [_row(1, whole)]
    return _rows_of_members(text)


def read_predictions(path: Path) -> tuple[list[PredictionRow], list[BadRow]]:
    data = without_bom(files.read_bytes(path, limits.PREDICTIONS))
    if is_utf16(data):
        raise Refusal("not_utf8", f"{path} is UTF-16", "Save it as UTF-8.")
    good: list[PredictionRow] = []
    bad: list[BadRow] = []
    for row in _rows(data, path):
        if isinstance(row, BadRow):
            bad.append(row)
        else:
            good.append(row)
        limits.ROWS.check(len(good) + len(bad), path)
    if not good and not bad:
        raise Refusal("invalid_file", f"{path} holds no prediction", "See `riido schema prediction`.")
    return good, bad
