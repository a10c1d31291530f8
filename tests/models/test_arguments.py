"""What a model is offered, and how what it sends is read."""

import json
from typing import Annotated, Literal

import pytest
from pydantic import Field

from riido.models.arguments import Arguments, BadArguments


class Part(Arguments):
    """One part."""

    size: Annotated[int, Field(ge=0)] = 0


class Order(Arguments):
    title: str
    speed: Literal["slow", "1"] = "slow"
    count: int = 1
    last: int | None = 1
    urgent: bool = False
    parts: list[Part] = Field(default=[])


def test_a_schema_has_no_reference_and_no_title_of_a_key():
    part = {
        "title": "Part",
        "description": "One part.",
        "type": "object",
        "properties": {"size": {"type": "integer", "minimum": 0, "default": 0}},
        "required": [],
    }
    properties = {
        "title": {"type": "string"},
        "speed": {"enum": ["slow", "1"], "default": "slow"},
        "count": {"type": "integer", "default": 1},
        "last": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 1},
        "urgent": {"type": "boolean", "default": False},
        "parts": {"type": "array", "items": part, "default": []},
    }
    schema = Order.offered_schema()
    assert schema == {"title": "Order", "type": "object", "properties": properties, "required": ["title"]}
    assert list(schema["properties"]) == list(properties)


@pytest.mark.parametrize("form", [dict, json.dumps])
@pytest.mark.parametrize(
    ("key", "given", "meant"),
    [
        ("count", "-3", -3),
        ("count", 3.0, 3),
        ("count", "3.0", 3),
        ("count", "1e2", 100),
        ("last", "7", 7),
        ("last", "Null", None),
        ("urgent", "TRUE", True),
        ("urgent", "false", False),
        ("urgent", 1, True),
        ("urgent", "0", False),
        ("title", "3", "3"),
        ("title", "null", "null"),
        ("speed", "1", "1"),
        ("parts", [{"size": "2", "unknown": 0}], [Part(size=2)]),
    ],
)
def test_a_value_is_read_as_it_was_meant(form, key, given, meant):
    value = getattr(Order.read(form({"title": "", "unknown": 0, key: given})), key)
    assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("key", "given", "named"),
    [
        ("count", 1.5, "count"),
        ("count", True, "count"),
        ("count", "three", "count"),
        ("count", "null", "count"),
        ("count", 1e30, "count"),
        ("count", float("nan"), "count"),
        ("urgent", 2, "urgent"),
        ("urgent", "yes", "urgent"),
        ("title", 3, "title"),
        ("speed", "fast", "speed"),
        ("parts", "[]", "parts"),
        ("parts", [{}, {"size": "-1"}], "parts[1].size"),
    ],
)
def test_a_bad_value_is_named_by_its_key(key, given, named):
    with pytest.raises(BadArguments) as caught:
        Order.read({"title": "", key: given})
    assert str(caught.value).startswith(f"at `{named}`, it should ")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, "`title` is missing"),
        ("[]", "a table"),
        ('{"title": ', "not JSON"),
        ({"title": "\ud800"}, "not JSON"),
        ('{"title": "\ud800"}', "string"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_what_is_no_table_of_arguments_is_refused(given, said):
    with pytest.raises(BadArguments, match=said):
        Order.read(given)
