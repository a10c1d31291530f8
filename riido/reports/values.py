"""An audit's canonical values, spelled much as Go would."""

import json
from typing import Any

from riido.audit.formats import cells

_MOST_CHARACTERS = 2000


def _listed(values: list[Any]) -> str:
    return ", ".join(map(_spelled, values))


def _spelled(value: Any) -> str:
    match value:
        case None:
            return "nil"
        case list():
            return f"[{_listed(value)}]"
        case {"any": True} | {"error": True}:
            return "anything" if "any" in value else "any error"
        case {"returns": list(results)}:
            return _listed(results) or "no result"
        case {"stopped": reason}:
            details = [f"exit {value['exit_code']}"] if "exit_code" in value else []
            return "; ".join([f"stopped: {reason}", *details, *filter(None, [value.get("message")])])
        case {"panics": thrown}:
            return f"panic({_spelled(thrown)})"
        case {"error": message}:
            return f"error({_spelled(message)})"
        case {"float": str(number)}:
            return {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}.get(number, number)
        case {"hex": str(digits)}:
            return f"hex({digits})"
        case {"pointer": inner}:
            return f"&{_spelled(inner)}"
        case {"type": name, "value": inner}:
            return f"{name}({_spelled(inner)})"
        case {"struct": dict(fields)}:
            return "{" + ", ".join(f"{name}: {_spelled(inner)}" for name, inner in fields.items()) + "}"
        case {"map": list(pairs)} if all(type(pair) is list for pair in pairs):
            return "map{" + ", ".join(": ".join(map(_spelled, pair)) for pair in pairs) + "}"
    return json.dumps(value, ensure_ascii=False)


def spell(cell: bytes, *, arguments: bool = False) -> str:
    try:
        value = cells.decode(cell)
        text = _listed(value) if arguments and type(value) is list else _spelled(value)
    except (RecursionError, TypeError):
        # Only a candidate that wrote to the driver's channel has a value of no known form.
        text = cell.decode()
    if len(text) > _MOST_CHARACTERS:
        return f"{text[:_MOST_CHARACTERS]} … ({len(text):,} characters in all)"
    return text
