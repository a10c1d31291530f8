"""Compare what was recorded with what a replay saw, and name the first field that differs."""

import json
from collections.abc import Collection, Iterator
from itertools import zip_longest

from riido.core import records
from riido.core.text import excerpt
from riido.replay.piece import ReplayMismatch

_ABSENT = object()


def _shown(value: object) -> str:
    return "absent" if value is _ABSENT else excerpt(records.compact(value), 200)


def _differences(recorded: object, replayed: object, path: str) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        for name in sorted(recorded.keys() | replayed.keys()):
            inner = f"{path}.{name}" if path else name
            yield from _differences(recorded.get(name, _ABSENT), replayed.get(name, _ABSENT), inner)
    elif isinstance(recorded, list) and isinstance(replayed, list):
        for index, (old, new) in enumerate(zip_longest(recorded, replayed, fillvalue=_ABSENT)):
            yield from _differences(old, new, f"{path}[{index}]")
    # To `==`, the values 1, 1.0 and true are the same.
    elif repr(recorded) != repr(replayed):
        yield f"{path or 'the whole'} was {_shown(recorded)}, and is now {_shown(replayed)}"


def first_difference(recorded: object, replayed: object) -> str | None:
    """Describe the first field in which two values' canonical JSON differs. None if the bytes are equal."""
    old, new = records.compact(recorded), records.compact(replayed)
    if old == new:
        return None
    return next(_differences(json.loads(old), json.loads(new), ""), "its spelling differs")


def require_same(recorded: object, replayed: object, place: object, remedy: str = "") -> None:
    """Compare records, or plain values that hold records. `place` names the file."""
    if difference := first_difference(recorded, replayed):
        raise ReplayMismatch("replay_differs", f"{place}: {difference}", remedy)


def require_same_verdicts(
    recorded: object, replayed: object, place: object, versions: Collection[str]
) -> None:
    """`versions` are those of riido that recorded them."""
    remedy = ""
    if "0.1.0" in versions:
        remedy = (
            "riido 0.1.0 recorded this, and may be the cause: some of its verdicts were wrong (see the "
            "changelog). Lock the task again under a new id, and record its verdicts anew."
        )
    require_same(recorded, replayed, place, remedy)
