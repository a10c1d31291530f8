"""Say what is wrong with a file, by the key that a person would look for."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from riido.core.records.models import json_schema

Schema = dict[str, Any]
Location = Sequence[str | int]

_LONGEST_KEY = 100


def _alternatives(schema: Schema, root: Schema) -> Iterator[Schema]:
    if "$ref" in schema:
        yield from _alternatives(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        for option in options:
            yield from _alternatives(option, root)
    else:
        yield schema


def _members(schema: Schema, step: str | int) -> list[Schema]:
    """What an object's key or an array's index leads to."""
    if isinstance(step, int):
        found = [schema.get("items")]
    elif "properties" in schema:
        found = [schema["properties"].get(step)]
    else:
        found = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    return [member for member in found if isinstance(member, dict)]


def _valid_keys(kind: Any, location: Location) -> list[str]:
    root = json_schema(kind)
    here = list(_alternatives(root, root))
    for step in location:
        members = [member for schema in here for member in _members(schema, step)]
        # A step that leads nowhere is pydantic's label for one member of a union.
        if members:
            here = [option for member in members for option in _alternatives(member, root)]
    return [name for schema in here for name in schema.get("properties", ())]


def _spell(location: Location) -> str:
    text = ""
    for step in location:
        text += f"[{step}]" if isinstance(step, int) else f".{step[:_LONGEST_KEY]}"
    return f"`{text.removeprefix('.')}`"


def _unknown_key(location: Location, kind: Any) -> str:
    said = f"{_spell(location)} is not a known key"
    typed = str(location[-1])[:_LONGEST_KEY].lower()
    if nearest := difflib.get_close_matches(typed, _valid_keys(kind, location[:-1]), n=1):
        return f"{said}; did you mean `{nearest[0]}`?"
    return said


def _reason(fault: ErrorDetails) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] == "json_invalid":
        cause = fault["ctx"]["error"]
        return "it is nested too deeply" if cause.startswith("recursion") else f"it is not JSON: {cause}"
    if fault["type"] in ("model_type", "dict_type"):
        return "it should be a table of keys and values"
    subject, should, demand = fault["msg"].partition(" should ")
    return f"it{should}{demand}" if should else subject


def complaint(error: ValidationError, kind: Any) -> str:
    """One fault of a value that was read as `kind`. A misspelled key comes first, as it causes others."""
    faults = error.errors(include_url=False, include_input=False)
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    location = fault["loc"]
    if fault["type"] == "extra_forbidden":
        return _unknown_key(location, kind)
    if fault["type"] == "missing":
        return f"{_spell(location)} is missing"
    return f"at {_spell(location)}, {_reason(fault)}" if location else _reason(fault)
