"""Canonical JSON: UTF-8 with sorted keys. Stored digests depend on every byte of it."""

import dataclasses
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from riido.core import files
from riido.core.digests import sha256

_SCALARS = (str, int, float, bytes, type(None))
_STRING_OR_PLUS = re.compile(rb'("(?:[^"\\]++|\\.)*+")|\+')


def plain(value: object) -> Any:
    """The value as dicts, lists and scalars, with each dict in the order of its keys."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, BaseModel):
        return plain(value.model_dump(by_alias=True))
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _encode(value: object, indent: int | None) -> bytes:
    text = to_json(plain(value), indent=indent, inf_nan_mode="null", bytes_mode="base64")
    # riido writes 1e16. Some versions of pydantic write 1e+16.
    return _STRING_OR_PLUS.sub(rb"\1", text) if b"e+" in text else text


def compact(value: object) -> bytes:
    """Canonical JSON on one line."""
    return _encode(value, None)


def canonical(value: object) -> bytes:
    """Canonical JSON as it is stored: indented, so that a change has a readable diff."""
    return _encode(value, 2) + b"\n"


def digest(value: object) -> str:
    """The SHA-256 of the file that `write` makes."""
    return sha256(canonical(value))


def write(path: Path, value: object, *, replace: bool = False) -> None:
    files.write_atomic(path, canonical(value), replace=replace)
