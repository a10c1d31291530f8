"""Typed records: canonical JSON for what riido writes, TOML for what people write."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

import msgspec

from riido.core import files, limits
from riido.core.digests import sha256
from riido.core.errors import Refusal

T = TypeVar("T")
_ENCODER = msgspec.json.Encoder(order="sorted")


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of every stored or hashed value. An unknown key is an error, never dropped."""


def compact(value: object) -> bytes:
    """Canonical JSON on one line: UTF-8, with sorted keys."""
    return _ENCODER.encode(value)


def compact_lines(values: Iterable[object]) -> bytes:
    return _ENCODER.encode_lines(values)


def canonical(value: object) -> bytes:
    """Canonical JSON as it is stored: indented, so that a change has a readable diff."""
    return msgspec.json.format(compact(value), indent=2) + b"\n"


def digest(value: object) -> str:
    """The SHA-256 of the file that `write` makes."""
    return sha256(canonical(value))


def write(path: Path, value: object, *, replace: bool = False) -> None:
    files.write_atomic(path, canonical(value), replace=replace)


def _invalid(place: object, error: Exception) -> Refusal:
    reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return Refusal("invalid_file", f"{place} is not valid: {reason}", "Correct it; see `riido schema`.")


def decode(data: bytes | str, kind: type[T], place: object) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _invalid(place, error) from error


def read(path: Path, kind: type[T]) -> T:
    return decode(files.read_bytes(path, limits.RECORD), kind, path)


def convert(value: Any, kind: type[T], place: object) -> T:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, RecursionError) as error:
        raise _invalid(place, error) from error


def parse_toml(text: str, kind: type[T], place: object) -> T:
    import tomllib

    try:
        return convert(tomllib.loads(text), kind, place)
    except (ValueError, RecursionError) as error:
        raise _invalid(place, error) from error


def read_toml(path: Path, kind: type[T]) -> T:
    return parse_toml(files.read_text(path), kind, path)
