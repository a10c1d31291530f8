"""An audit's canonical values, spelled much as Go would."""

import json
from collections.abc import Iterable
from typing import Any

from riido.audit.formats import cells

_MOST_CHARACTERS = 2000
_GO_FLOATS = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}


def _listed(values: list[Any]) -> str:
    return ", ".join(map(_spelled, values))


def _pair(pair: list[Any]) -> str:
    return ": ".join(map(_spelled, pair))


def _braced(members: Iterable[str]) -> str:
    return "{" + ", ".join(members) + "}"


def _stop(stop: dict[str, Any]) -> str:
    parts = [f"stopped: {stop['stopped']}"]
    if "exit_code" in stop:
        parts.append(f"exit {stop['exit_code']}")
    if stop.get("message"):
        parts.append(stop["message"])
    return "; ".join(parts)


def _spelled(value: Any) -> str:
    match value:
        case None:
            return "nil"
        case list():
            return f"[{_listed(value)}]"
        case {"any": True}:
            return "anything"
        case {"error": True}:
            return "any error"
        case {"returns": list(results)}:
            return _listed(results) or "no result"
        case {"stopped": _}:
            return _stop(value)
        case {"panics": thrown}:
            return f"panic({_spelled(thrown)})"
        case {"error": message}:
            return f"error({_spelled(message)})"
        case {"float": str(number)}:
            return _GO_FLOATS.get(number, number)
        case {"hex": str(digits)}:
            return f"hex({digits})"
        case {"pointer": inner}:
            return f"&{_spelled(inner)}"
        case {"type": name, "value": inner}:
            return f"{name}({_spelled(inner)})"
        case {"struct": dict(fields)}:
            return _braced(f"{name}: {_spelled(inner)}" for name, inner in fields.items())
        case {"map": list(pairs)} if all(type(pair) is list for pair in pairs):
            return "map" + _braced(map(_pair, pairs))
    return json.dumps(value, ensure_ascii=False)


def spell(cell: bytes, *, arguments: bool = False) -> str:
    value = cells.decode(cell)
    try:
        text = _listed(value) if arguments and type(value) is list else _spelled(value)
    except (RecursionError, TypeError):
        # Only a candidate that wrote to the driver's channel has a value of no known form.
        text = cell.decode()
    if len(text) > _MOST_CHARACTERS:
        return f"{text[:_MOST_CHARACTERS]} … ({len(text):,} characters in all)"
    return text
