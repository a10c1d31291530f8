"""What a model passes to a tool or gives as its result: the schema that it is offered, and the reading."""

import json
from collections.abc import Mapping
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import ValidationInfo, field_validator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, from_json

from riido.core import records
from riido.core.records import ForeignRecord

# Past this, a float does not say which whole number was meant.
_LARGEST_EXACT_FLOAT = 2**53


class BadArguments(Exception):
    """Its message is for the model, and names the key."""


class _SmallSchema(GenerateJsonSchema):
    """Every call of a model pays for the schemas again, so they say nothing twice."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"enum": schema["expected"]}

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> JsonSchemaValue:
        return {"required": []} | super().model_fields_schema(schema)


def _without_references(node: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_without_references(value, definitions) for value in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _without_references(definitions[node["$ref"]], definitions)
    return {key: _without_references(value, definitions) for key, value in node.items()}


def _allowed_types(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) is Literal:
        return tuple(map(type, get_args(annotation)))
    if get_origin(annotation) in (Union, UnionType):
        return get_args(annotation)
    return (annotation,)


def _unquoted(text: str) -> Any:
    """The number, boolean or null that a string spells, or else the string."""
    with suppress(ValueError):
        value = from_json(text.lower(), allow_inf_nan=False)
        if isinstance(value, int | float | NoneType):
            return value
    return text


def _as_meant(value: Any, allowed: tuple[Any, ...]) -> Any:
    """Small models write "3" or 3.0 for 3, "True" or 1 for true, and "null" for null."""
    if isinstance(value, str) and str not in allowed:
        value = _unquoted(value)
    if int in allowed and type(value) is float and value.is_integer() and abs(value) <= _LARGEST_EXACT_FLOAT:
        return int(value)
    if bool in allowed and type(value) is int and value in (0, 1):
        return bool(value)
    return value


class Arguments(ForeignRecord):
    """The base of a tool's arguments and of a role's result. The model sees a subclass's name and docstring.

    pydantic's lax mode would refuse "null", and take `true` for a line number.
    """

    @field_validator("*", mode="before")
    @classmethod
    def _read_leniently(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[str(info.field_name)]
        return _as_meant(value, _allowed_types(field.annotation))

    @classmethod
    def offered_schema(cls) -> dict[str, Any]:
        """With references written out, which small local servers need."""
        root = cls.model_json_schema(ref_template="{model}", schema_generator=_SmallSchema)
        definitions = root.pop("$defs", {})
        return dict(_without_references(root, definitions))

    @classmethod
    def read(cls, given: str | Mapping[str, object]) -> Self:
        """One protocol gives JSON text, and the other what it has parsed. Raises `BadArguments`."""
        try:
            return records.parse(given if isinstance(given, str) else json.dumps(given), cls)
        except records.Invalid as error:
            raise BadArguments(records.complaint(error, cls)) from error
        except RecursionError as error:
            raise BadArguments("it is nested too deeply") from error
