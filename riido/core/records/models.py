"""The kinds of record."""

from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, dataclass_transform

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    model_serializer,
)

from riido.core import forks

_CONFIG = ConfigDict(
    strict=True,
    allow_inf_nan=False,
    # A command uses few of the records that it imports.
    defer_build=True,
    # The patterns need lookahead, since `$` alone matches before a final newline.
    regex_engine="python-re",
    protected_namespaces=(),
)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(Field,))
class ForeignRecord(BaseModel, frozen=True, extra="ignore"):
    """What another program wrote. It may have more keys than riido reads."""

    model_config = _CONFIG

    if TYPE_CHECKING:
        schema: Any = Field(default=None, init=False)

    @classmethod
    def model_rebuild(cls, **options: Any) -> bool | None:
        """pydantic calls this on a record's first use. Neither a fork nor another thread may interrupt it."""
        with forks.postponed:
            return super().model_rebuild(**options)


class _Absent:
    def __get__(self, instance: object, owner: object) -> NoReturn:
        raise AttributeError("schema")


# Each format names its version in a field `schema`. pydantic has a deprecated method of that name.
ForeignRecord.schema = _Absent()


class Record(ForeignRecord, extra="forbid"):
    """A value that is stored or hashed. An unknown key is an error, never dropped."""


def is_absent(value: object) -> bool:
    """For the keys that older records lack, so that those are written again with the same bytes."""
    return value is None


class SparseRecord(Record):
    """A record that is written without its defaults, so that a key added later changes no digest.

    `schema` is always written. So is a number that was given, even if it equals its default: the digests in
    stored locks and plans count it.
    """

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if self._is_written(name)}

    def _is_written(self, name: str) -> bool:
        defaults, value = _defaults(type(self)), getattr(self, name)
        if name not in defaults or name == "schema":
            return True
        if type(value) in (int, float) and name in self.model_fields_set:
            return True
        return bool(value != defaults[name])


@cache
def _defaults(kind: type[BaseModel]) -> dict[str, object]:
    optional = {name: field for name, field in kind.model_fields.items() if not field.is_required()}
    return {name: field.get_default(call_default_factory=True) for name, field in optional.items()}


_adapters: dict[object, TypeAdapter[Any]] = {}


def adapter(kind: Any) -> TypeAdapter[Any]:
    """pydantic's validator of a record, or of any other type. Each is slow to make."""
    if kind not in _adapters:
        with forks.postponed:
            # A class brings its own settings.
            config = None if isinstance(kind, type) else ConfigDict(regex_engine=_CONFIG["regex_engine"])
            made: TypeAdapter[Any] = TypeAdapter(kind, config=config)
            made.rebuild()
            _adapters[kind] = made
    return _adapters[kind]


def json_schema(kind: Any) -> dict[str, Any]:
    return adapter(kind).json_schema()
