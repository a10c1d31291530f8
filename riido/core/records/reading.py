"""Read JSON and TOML as records."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from riido.core import files, limits
from riido.core.errors import Refusal
from riido.core.records.complaints import complaint
from riido.core.records.models import adapter

T = TypeVar("T")


def invalid_file(place: object, reason: object) -> Refusal:
    return Refusal("invalid_file", f"{place} is not valid: {reason}", "Correct it; see `riido schema`.")


def parse(data: bytes | str, kind: type[T]) -> T:
    """Read JSON as a record, a dataclass or any other type. Raises `Invalid`."""
    return cast(T, adapter(kind).validate_json(data, strict=True))


def decode(data: bytes | str, kind: type[T], place: object) -> T:
    """The same, but bad input is refused as the content of `place`."""
    try:
        return parse(data, kind)
    except ValidationError as error:
        raise invalid_file(place, complaint(error, kind)) from error


def read(path: Path, kind: type[T]) -> T:
    return decode(files.read_bytes(path, limits.RECORD), kind, path)


def convert(value: Any, kind: type[T], place: object) -> T:
    """Make a record of dicts, lists and scalars."""
    try:
        return cast(T, adapter(kind).validate_python(value))
    except ValidationError as error:
        raise invalid_file(place, complaint(error, kind)) from error


def parse_toml(text: str, kind: type[T], place: object) -> T:
    try:
        value = tomllib.loads(text)
    except ValueError as error:
        raise invalid_file(place, error) from error
    except RecursionError as error:
        raise invalid_file(place, "it is nested too deeply") from error
    return convert(value, kind, place)


def read_toml(path: Path, kind: type[T]) -> T:
    return parse_toml(files.read_text(path), kind, path)
