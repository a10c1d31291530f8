"""Read a file of rows: Parquet, JSON Lines, an array, or an object keyed by id."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from riido.authoring import limits
from riido.authoring.importers import parquet_file
from riido.core.errors import Refusal
from riido.core.records import invalid_file
from riido.core.text import is_utf16, without_bom

# What Git leaves in the place of a large file that it has not fetched.
_LFS_POINTER = b"version https://git-lfs"
# Arrow, gzip and zip.
_OTHER_FORMATS = (b"ARROW", b"\x1f\x8b", b"PK\3\4")
# An array, or an indented object. Any other opening is that of JSON Lines.
_STARTS_AS_ONE_VALUE = re.compile(rb"\s*(\[|\{\s*\n)")


def _decode(data: bytes, place: object) -> object:
    """pydantic's parser stops at 200 levels of nesting, even in a key that riido never reads."""
    try:
        value = json.loads(data.decode())
        # Python's parser takes NaN and half a surrogate pair. Its encoder can be told not to.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError as error:
        raise invalid_file(place, "it is nested too deeply") from error
    except json.JSONDecodeError as error:
        raise invalid_file(place, f"it is not JSON: {error.msg} (character {error.pos})") from error
    except UnicodeError as error:
        raise invalid_file(place, "it holds text that is not UTF-8") from error
    except ValueError as error:
        raise invalid_file(place, "a number is NaN, infinite or out of range") from error
    return value


def _rows_in(value: object, place: str) -> Iterator[tuple[str, object]]:
    """A value is one row, an array of rows, or an object that holds rows by their ids."""
    if isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
        value = [{"instance_id": name, **row} for name, row in value.items()]
    if isinstance(value, list):
        for number, row in enumerate(value, 1):
            yield f"row {number}", row
    else:
        yield place, value


def _rows_of_lines(file: BinaryIO, path: Path) -> Iterator[tuple[str, object]]:
    number = 0
    while line := file.readline(limits.ROWS.most + 1):
        number += 1
        limits.ROWS.check(len(line), f"{path}, line {number},")
        if not line.strip():
            continue
        try:
            value = _decode(line, f"{path}, line {number},")
        except Refusal as error:
            value = error
        yield from _rows_in(value, f"line {number}")


def read(path: Path) -> Iterator[tuple[str, object]]:
    """Yield each row with its place; one that is no JSON comes as its refusal."""
    if not path.is_file():
        raise Refusal("bad_path", f"{path} is not a file or a folder", "Check the path.")
    limits.DATASET.check(path.stat().st_size, path)
    with path.open("rb") as file:
        start = file.read(4096)
        if start.startswith(parquet_file.MAGIC):
            yield from parquet_file.read(path)
            return
        if start.startswith(_LFS_POINTER):
            raise Refusal("invalid_file", f"{path} is only a Git LFS pointer", "Run `git lfs pull` there.")
        if start.startswith(_OTHER_FORMATS) or is_utf16(start):
            remedy = "Save the rows as Parquet, or as JSON Lines in UTF-8."
            raise Refusal("invalid_file", f"{path} is neither Parquet nor UTF-8 JSON", remedy)
        opening = without_bom(start)
        file.seek(len(start) - len(opening))
        if _STARTS_AS_ONE_VALUE.match(opening):
            limits.ROWS.check(path.stat().st_size, path)
            yield from _rows_in(_decode(file.read(), path), "row 1")
        else:
            yield from _rows_of_lines(file, path)
