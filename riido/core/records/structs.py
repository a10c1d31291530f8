"""The records that are still msgspec structs."""

from collections.abc import Iterable
from typing import Any, TypeVar, dataclass_transform, get_args

import msgspec
from pydantic import BaseModel

from riido.core.errors import Refusal

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of every stored or hashed value. An unknown key is an error, never dropped."""


def holds(kind: Any) -> bool:
    return hasattr(kind, "__struct_fields__") or any(map(holds, get_args(kind)))


def _dump(value: BaseModel) -> Any:
    return value.model_dump(by_alias=True)


def _load(kind: Any, value: Any) -> Any:
    return value if isinstance(value, kind) else kind.model_validate_json(msgspec.json.encode(value))


_ENCODER = msgspec.json.Encoder(order="sorted", enc_hook=_dump)


def to_builtins(value: object) -> Any:
    return msgspec.json.decode(_ENCODER.encode(value))


def compact(value: object) -> bytes:
    return _ENCODER.encode(value)


def compact_lines(values: Iterable[object]) -> bytes:
    return _ENCODER.encode_lines(values)


def json_schema(kind: Any) -> dict[str, Any]:
    return msgspec.json.schema(kind, schema_hook=lambda _: {"type": "object"})


def _invalid(place: object, error: Exception) -> Refusal:
    reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return Refusal("invalid_file", f"{place} is not valid: {reason}", "Correct it; see `riido schema`.")


def decode(data: bytes | str, kind: type[T], place: object) -> T:
    try:
        return msgspec.json.decode(data, type=kind, dec_hook=_load)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _invalid(place, error) from error


def convert(value: Any, kind: type[T], place: object) -> T:
    try:
        return msgspec.convert(value, kind, dec_hook=_load)
    except (msgspec.ValidationError, RecursionError) as error:
        raise _invalid(place, error) from error
