"""A cell is one input, expected value or observed value. It is JSON in a file, and bytes in memory.

Cells are compared as bytes, so `1`, `1.0` and `true` all differ. A table of cells is stored one item a line.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator
from pydantic_core import from_json, to_json

from riido.core import records

_NOT_FINITE = re.compile(rb"NaN|Infinity")


def encode(value: object) -> bytes:
    """JSON on one line, with keys in the order given. `records.compact` sorts, and takes ten times longer."""
    return to_json(value)


def decode(cell: bytes) -> Any:
    """Raises `ValueError` for what is not JSON."""
    return from_json(cell, allow_inf_nan=False)


def encode_finite(value: object) -> bytes:
    """Encode what pydantic has parsed. It takes NaN, and reads 1e999 as infinity: both raise `ValueError`."""
    cell = to_json(value)
    # Either word may also be part of a string.
    if _NOT_FINITE.search(cell):
        try:
            decode(cell)
        except ValueError as error:
            raise ValueError("a number is NaN, infinite or out of range") from error
    return cell


def tagged(value: object, tag: str) -> Any:
    """What an object with the one key `tag` holds. None for any other value."""
    if type(value) is dict and len(value) == 1:
        return value.get(tag)
    return None


Cell = Annotated[bytes, PlainValidator(encode_finite), PlainSerializer(decode)]


def with_tables(outline: records.Record, key: str, tables: Sequence[Iterable[bytes]]) -> bytes:
    """The outline's canonical JSON, in which each empty list under `key` is filled with a table's lines."""
    opening = f'"{key}": ['.encode()
    # No string can hold this, since its quotes would be escaped.
    start, *rests = records.canonical(outline).split(opening + b"]")
    key_indent = start[start.rindex(b"\n") :]
    line_indent = key_indent + b"  "
    parts = [start]
    for lines, rest in zip(tables, rests, strict=True):
        parts += [opening, line_indent, (b"," + line_indent).join(lines), key_indent, b"]", rest]
    return b"".join(parts)
