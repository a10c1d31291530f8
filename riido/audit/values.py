"""Fit the values of a recipe to a function's Go types, giving each value one canonical JSON form.

The driver writes the same form for what it got, so two values are equal when their bytes are.
"""

import reprlib
import struct
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import Field

from riido.audit.formats import cells, limits
from riido.core.records import Record

ANYTHING, ANY_ERROR = {"any": True}, {"error": True}
_NILABLE = ("slice", "map", "pointer", "any", "error", "interface", "func", "opaque")
_ONLY_TEXT = {str}
_BITS = {"int": 64, "uint": 64, "uintptr": 64}
_BITS |= {f"{sign}int{bits}": bits for sign in ("", "u") for bits in (8, 16, 32, 64)}
_ZEROS: dict[str, object] = {
    "bool": False,
    "string": "",
    "complex64": [0, 0],
    "complex128": [0, 0],
    "struct": {},
}


class GoType(Record):
    """Other types are named by their place in the table."""

    name: str
    kind: str
    length: int = 0
    # A function's parameters, a map's key and element, or the one element of another container.
    parts: list[int] = Field(default_factory=list)
    results: list[int] = Field(default_factory=list)
    fields: dict[str, int] = Field(default_factory=dict)


class Unfit(Exception):
    """A value that its Go type cannot hold."""

    def __init__(self, value: object, wanted: str) -> None:
        super().__init__(f"{reprlib.repr(value)} does not fit {wanted}")


def _tagged(value: object, tag: str) -> Any:
    return value.get(tag) if type(value) is dict and len(value) == 1 else None


def _as_bytes(value: Any, wanted: str) -> bytes:
    try:
        if type(value) is str:
            return value.encode()
        if type(value) is list and all(type(item) is int for item in value):
            return bytes(value)
        return bytes.fromhex(_tagged(value, "hex"))
    except (TypeError, ValueError) as error:
        raise Unfit(value, f'{wanted}: write a string, or {{ hex = "ff00" }}') from error


def _text(data: bytes) -> object:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"hex": data.hex()}


def _float(value: Any, kind: str) -> object:
    written = _tagged(value, "float")
    if type(written) is not str and type(value) not in (int, float):
        raise Unfit(value, kind)
    try:
        number = float(written or value)
        if kind in ("float32", "complex64"):
            number = struct.unpack("<f", struct.pack("<f", number))[0]
    except (TypeError, ValueError, OverflowError) as error:
        raise Unfit(value, kind) from error
    return {"float": repr(number)}


class Fitter:
    """Fits arguments or, with `expecting`, results: only those may hold wildcards."""

    def __init__(self, types: Sequence[GoType], *, expecting: bool) -> None:
        self._expecting = expecting
        # What a value in an empty interface is taken for.
        self.any = len(types)
        self._string = self.any + 1
        self._types = [*types, GoType(name="any", kind="any"), GoType(name="string", kind="string")]
        self._implied = {
            bool: GoType(name="bool", kind="bool"),
            int: GoType(name="int", kind="int"),
            float: GoType(name="float64", kind="float64"),
            str: GoType(name="string", kind="string"),
            list: GoType(name="[]any", kind="slice", parts=[self.any]),
            dict: GoType(name="map[string]any", kind="map", parts=[self._string, self.any]),
        }
        self._by_kind: dict[str, Callable[[Any, GoType, int], object]] = {
            **dict.fromkeys(_BITS, self._integer),
            **dict.fromkeys(("string", "text"), lambda value, go, _: _text(_as_bytes(value, go.name))),
            **dict.fromkeys(("float32", "float64"), lambda value, go, _: _float(value, go.kind)),
            **dict.fromkeys(("complex64", "complex128"), self._complex),
            **dict.fromkeys(("slice", "array"), self._sequence),
            **dict.fromkeys(("any", "error", "interface"), self._dynamic),
            "bool": self._boolean,
            "map": self._map,
            "struct": self._struct,
            "pointer": self._pointer,
        }

    def fit_all(self, values: Sequence[object], places: Sequence[int]) -> list[object]:
        if len(values) != len(places):
            names = ", ".join(self._types[place].name for place in places)
            raise Unfit(values, f"the values ({names}): it has {len(values)} of them, not {len(places)}")
        return list(map(self.fit, values, places))

    def fit(self, value: object, place: int, depth: int = 0) -> object:
        go = self._types[place]
        if type(value) is str and go.kind == "string":
            return value
        if value is None or (type(value) is dict and _tagged(value, "nil") is True):
            if go.kind not in _NILABLE:
                raise Unfit(value, f"{go.name}, which cannot be nil")
            return None
        if self._expecting and type(value) is dict and _tagged(value, "any") is True:
            return ANYTHING
        if depth > limits.VALUE_DEPTH.most:
            raise Unfit("a value", f"the limit of {limits.VALUE_DEPTH.shown}")
        if go.kind not in self._by_kind:
            raise Unfit(value, f"{go.name}: wrap the function in one that takes and returns plain data")
        return self._by_kind[go.kind](value, go, depth + 1)

    def _boolean(self, value: Any, go: GoType, _: int) -> object:
        if type(value) is not bool:
            raise Unfit(value, go.name)
        return value

    def _integer(self, value: Any, go: GoType, _: int) -> object:
        span = 1 << _BITS[go.kind]
        least = 0 if go.kind[0] == "u" else -span // 2
        if type(value) is not int or not least <= value < least + span:
            raise Unfit(value, go.name)
        return value

    def _complex(self, value: Any, go: GoType, _: int) -> object:
        if type(value) is not list or len(value) != 2:
            raise Unfit(value, f"{go.name}: write [real, imaginary]")
        return [_float(part, go.kind) for part in value]

    def _sequence(self, value: Any, go: GoType, depth: int) -> object:
        element = go.parts[0]
        # Most of a large table is such lists.
        if go.name == "[]string" and type(value) is list and _ONLY_TEXT.issuperset(map(type, value)):
            return value
        items = _as_bytes(value, go.name) if self._types[element].kind == "uint8" else value
        if type(items) not in (list, bytes) or (go.kind == "array" and len(items) != go.length):
            raise Unfit(value, go.name)
        return _text(items) if type(items) is bytes else [self.fit(item, element, depth) for item in items]

    def _map(self, value: Any, go: GoType, depth: int) -> object:
        pairs = [list(pair) for pair in value.items()] if type(value) is dict else value
        if type(pairs) is not list or any(type(pair) is not list or len(pair) != 2 for pair in pairs):
            raise Unfit(value, f"{go.name}: write a table, or a list of [key, value] pairs")
        fitted = [
            [self.fit(key, go.parts[0], depth), self.fit(item, go.parts[1], depth)] for key, item in pairs
        ]
        if len({cells.encode(key) for key, _ in fitted}) < len(fitted):
            raise Unfit(value, f"{go.name}: a key is there twice")
        return {"map": sorted(fitted, key=cells.encode)}

    def _zero(self, place: int, name: str) -> object:
        go = self._types[place]
        if go.kind == "text":
            raise Unfit("a struct", f"without its field {name}, a {go.name}")
        if go.kind == "array":
            limits.VALUE.check(go.length, f"the field {name}")
            return [self._zero(go.parts[0], name)] * go.length
        return None if go.kind in _NILABLE else _ZEROS.get(go.kind, 0)

    def _struct(self, value: Any, go: GoType, depth: int) -> object:
        if type(value) is not dict or not value.keys() <= go.fields.keys():
            raise Unfit(value, f"{go.name}, whose fields are {', '.join(go.fields) or 'none'}")
        fields = {
            name: self.fit(value[name] if name in value else self._zero(place, name), place, depth)
            for name, place in sorted(go.fields.items())
        }
        return {"struct": fields}

    def _pointer(self, value: Any, go: GoType, depth: int) -> object:
        inner = _tagged(value, "pointer")
        return {"pointer": self.fit(value if inner is None else inner, go.parts[0], depth)}

    def _dynamic(self, value: Any, go: GoType, depth: int) -> object:
        if (message := _tagged(value, "error")) is not None and (self._expecting or go.kind != "interface"):
            if message is True and self._expecting:
                return ANY_ERROR
            return {"error": self.fit(message, self._string, depth)}
        if (
            self._expecting
            and go.kind != "error"
            and type(value) is dict
            and value.keys() == {"type", "value"}
        ):
            return {
                "type": self.fit(value["type"], self._string),
                "value": _as_written(value["value"], depth),
            }
        if go.kind == "error":
            raise Unfit(value, f'{go.name}: write {{ nil = true }} or {{ error = "message" }}')
        tag = next((kind for kind, name in ((str, "hex"), (float, "float")) if _tagged(value, name)), None)
        if go.kind != "any" or (implied := self._implied.get(tag or type(value))) is None:
            raise Unfit(value, go.name)
        return self._by_kind[implied.kind](value, implied, depth)


def _as_written(value: Any, depth: int) -> object:
    """A value whose type is known only at run time is written as results show it."""
    if depth > limits.VALUE_DEPTH.most:
        raise Unfit("a value", f"the limit of {limits.VALUE_DEPTH.shown}")
    if value is None or _tagged(value, "nil") is True:
        return None
    if type(value) is list:
        return [_as_written(item, depth + 1) for item in value]
    if type(value) is dict:
        return {name: _as_written(item, depth + 1) for name, item in sorted(value.items())}
    if type(value) not in (bool, int, float, str):
        raise Unfit(value, "any Go type")
    return _float(value, "float64") if type(value) is float else value


def has_wildcard(expected: bytes) -> bool:
    """A quote inside a string is escaped, so no string can look like one."""
    return b'{"any":true}' in expected or b'{"error":true}' in expected


def matches(expected: Any, got: Any) -> bool:
    """Compare two canonical values, of which the expected one may hold wildcards."""
    if type(expected) is dict:
        if _tagged(expected, "any") is True:
            return True
        if type(got) is not dict or expected.keys() != got.keys():
            return False
        if _tagged(expected, "error") is True:
            return True
        if "struct" in expected and type(expected["struct"]) is dict and type(got["struct"]) is dict:
            # Field names are not tags, even `any` and `error`.
            expected, got = expected["struct"], got["struct"]
        return expected.keys() == got.keys() and all(matches(expected[name], got[name]) for name in expected)
    if type(expected) is list:
        return type(got) is list and len(got) == len(expected) and all(map(matches, expected, got))
    return type(expected) is type(got) and bool(expected == got)
