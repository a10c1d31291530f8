"""Fit the values of a recipe to a function's Go types, giving each value one canonical JSON form.

The driver writes the same form for what it got, so two values are equal when their bytes are. The keys of
each dict that is made here are in order.
"""

import reprlib
import struct
from collections.abc import Sequence
from typing import Any

from riido.audit.formats import cells, limits
from riido.audit.formats.cells import tagged
from riido.audit.programs.signatures import GoType

_NILABLE = ("slice", "map", "pointer", "any", "error", "interface", "func", "opaque")
_INTEGERS = {
    "int": range(-(2**63), 2**63),
    "int8": range(-(2**7), 2**7),
    "int16": range(-(2**15), 2**15),
    "int32": range(-(2**31), 2**31),
    "int64": range(-(2**63), 2**63),
    "uint": range(2**64),
    "uint8": range(2**8),
    "uint16": range(2**16),
    "uint32": range(2**32),
    "uint64": range(2**64),
    "uintptr": range(2**64),
}
# As a recipe would write them. Every other kind's zero is nil or 0.
_ZEROS: dict[str, object] = {
    "bool": False,
    "string": "",
    "complex64": [0, 0],
    "complex128": [0, 0],
    "struct": {},
}


class Unfit(Exception):
    """A value that its Go type cannot hold."""

    def __init__(self, value: object, wanted: str) -> None:
        super().__init__(f"{reprlib.repr(value)} does not fit {wanted}")


def _is_nil(value: object) -> bool:
    return value is None or tagged(value, "nil") is True


def _is_pair(value: object) -> bool:
    return type(value) is list and len(value) == 2


def _require_shallow(depth: int) -> None:
    if depth > limits.VALUE_DEPTH.most:
        raise Unfit("a value", f"the limit of {limits.VALUE_DEPTH.shown}")


def _as_bytes(value: Any, go: GoType) -> bytes:
    try:
        if type(value) is str:
            return value.encode()
        if type(value) is list and all(type(item) is int for item in value):
            return bytes(value)
        return bytes.fromhex(tagged(value, "hex"))
    except (TypeError, ValueError) as error:
        raise Unfit(value, f'{go.name}: write a string, or {{ hex = "ff00" }}') from error


def _text(data: bytes) -> object:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"hex": data.hex()}


def _boolean(value: Any, go: GoType) -> object:
    if type(value) is not bool:
        raise Unfit(value, go.name)
    return value


def _integer(value: Any, go: GoType) -> object:
    if type(value) is not int or value not in _INTEGERS[go.kind]:
        raise Unfit(value, go.name)
    return value


def _float(value: Any, kind: str) -> object:
    if type(value) in (int, float):
        written = value
    elif type(tagged(value, "float")) is str:
        written = value["float"]
    else:
        raise Unfit(value, kind)
    try:
        number = float(written)
        if kind in ("float32", "complex64"):
            (number,) = struct.unpack("<f", struct.pack("<f", number))
    except (ValueError, OverflowError) as error:
        raise Unfit(value, kind) from error
    return {"float": repr(number)}


def _complex(value: Any, go: GoType) -> object:
    if not _is_pair(value):
        raise Unfit(value, f"{go.name}: write [real, imaginary]")
    return [_float(part, go.kind) for part in value]


def _as_written(value: Any, depth: int) -> object:
    """A value whose type is known only at run time is written as results show it."""
    _require_shallow(depth)
    if _is_nil(value):
        return None
    if type(value) is list:
        return [_as_written(item, depth + 1) for item in value]
    if type(value) is dict:
        return {name: _as_written(value[name], depth + 1) for name in sorted(value)}
    if type(value) is float:
        return _float(value, "float64")
    if type(value) not in (bool, int, str):
        raise Unfit(value, "any Go type")
    return value


class Fitter:
    """Fits arguments or, with `expecting`, results: only those may hold wildcards.

    A type is named by its place in `types`.
    """

    def __init__(self, types: Sequence[GoType], *, expecting: bool) -> None:
        self._expecting = expecting
        # The table may lack these two.
        self._types = [*types, GoType(name="any", kind="any"), GoType(name="string", kind="string")]
        self._any = len(types)
        self._string = len(types) + 1
        # What a value in an empty interface is taken for.
        self._implied: dict[type, GoType] = {
            bool: GoType(name="bool", kind="bool"),
            int: GoType(name="int", kind="int"),
            float: GoType(name="float64", kind="float64"),
            str: GoType(name="string", kind="string"),
            list: GoType(name="[]any", kind="slice", parts=[self._any]),
            dict: GoType(name="map[string]any", kind="map", parts=[self._string, self._any]),
        }

    def fit_all(self, values: Sequence[object], places: Sequence[int]) -> list[object]:
        if len(values) != len(places):
            names = ", ".join(self._types[place].name for place in places)
            raise Unfit(values, f"the values ({names}): it has {len(values)} of them, not {len(places)}")
        return list(map(self.fit, values, places))

    def fit_panic(self, value: object) -> object:
        return self.fit(value, self._any)

    def fit(self, value: object, place: int, depth: int = 0) -> object:
        go = self._types[place]
        if type(value) is str and go.kind == "string":
            return value
        if _is_nil(value):
            if go.kind not in _NILABLE:
                raise Unfit(value, f"{go.name}, which cannot be nil")
            return None
        if self._expecting and tagged(value, "any") is True:
            return value
        _require_shallow(depth)
        return self._fit_by_kind(value, go, depth + 1)

    def _fit_by_kind(self, value: object, go: GoType, depth: int) -> object:
        if go.kind in _INTEGERS:
            return _integer(value, go)
        match go.kind:
            case "bool":
                return _boolean(value, go)
            case "string" | "text":
                return _text(_as_bytes(value, go))
            case "float32" | "float64":
                return _float(value, go.kind)
            case "complex64" | "complex128":
                return _complex(value, go)
            case "slice" | "array":
                return self._sequence(value, go, depth)
            case "map":
                return self._map(value, go, depth)
            case "struct":
                return self._struct(value, go, depth)
            case "pointer":
                return self._pointer(value, go, depth)
            case "any" | "error" | "interface":
                return self._interface(value, go, depth)
        raise Unfit(value, f"{go.name}: wrap the function in one that takes and returns plain data")

    def _sequence(self, value: Any, go: GoType, depth: int) -> object:
        (element,) = go.parts
        items: bytes | list[object]
        if self._types[element].kind == "uint8":
            items = _as_bytes(value, go)
        elif type(value) is list:
            items = value
        else:
            raise Unfit(value, go.name)
        if go.kind == "array" and len(items) != go.length:
            raise Unfit(value, go.name)
        if isinstance(items, bytes):
            return _text(items)
        return [self.fit(item, element, depth) for item in items]

    def _map(self, value: Any, go: GoType, depth: int) -> object:
        if type(value) is dict:
            pairs = list(value.items())
        elif type(value) is list and all(map(_is_pair, value)):
            pairs = value
        else:
            raise Unfit(value, f"{go.name}: write a table, or a list of [key, value] pairs")
        key_type, element = go.parts
        fitted = [[self.fit(key, key_type, depth), self.fit(item, element, depth)] for key, item in pairs]
        distinct_keys = {cells.encode(key) for key, _ in fitted}
        if len(distinct_keys) < len(fitted):
            raise Unfit(value, f"{go.name}: a key is there twice")
        return {"map": sorted(fitted, key=cells.encode)}

    def _zero(self, place: int, field: str) -> object:
        go = self._types[place]
        if go.kind == "text":
            raise Unfit("a struct", f"without its field {field}, a {go.name}")
        if go.kind == "array":
            limits.VALUE.check(go.length, f"the field {field}")
            return [self._zero(go.parts[0], field)] * go.length
        if go.kind in _NILABLE:
            return None
        return _ZEROS.get(go.kind, 0)

    def _struct(self, value: Any, go: GoType, depth: int) -> object:
        if type(value) is not dict or value.keys() - go.fields.keys():
            raise Unfit(value, f"{go.name}, whose fields are {', '.join(go.fields) or 'none'}")
        fields = {}
        for name, place in sorted(go.fields.items()):
            written = value[name] if name in value else self._zero(place, name)
            fields[name] = self.fit(written, place, depth)
        return {"struct": fields}

    def _pointer(self, value: Any, go: GoType, depth: int) -> object:
        target = tagged(value, "pointer")
        if target is None:
            target = value
        return {"pointer": self.fit(target, go.parts[0], depth)}

    def _interface(self, value: Any, go: GoType, depth: int) -> object:
        message = tagged(value, "error")
        if message is True and self._expecting:
            return value
        # The driver can pass an error for `error` or `any`, but not for an interface with other methods.
        if message is not None and (self._expecting or go.kind != "interface"):
            return {"error": self.fit(message, self._string, depth)}
        if go.kind == "error":
            raise Unfit(value, f'{go.name}: write {{ nil = true }} or {{ error = "message" }}')
        if self._expecting and type(value) is dict and value.keys() == {"type", "value"}:
            type_name = self.fit(value["type"], self._string)
            return {"type": type_name, "value": _as_written(value["value"], depth)}
        implied = self._implied_type(value)
        if go.kind != "any" or implied is None:
            raise Unfit(value, go.name)
        return self._fit_by_kind(value, implied, depth)

    def _implied_type(self, value: object) -> GoType | None:
        if tagged(value, "hex"):
            return self._implied[str]
        if tagged(value, "float"):
            return self._implied[float]
        return self._implied.get(type(value))
