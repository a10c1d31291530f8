"""A proposal of `riido adopt` as a page, with the cited code in place."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from riido.adopt.proposal import DROPPABLE, Agreement, Proposal
from riido.core.errors import Refusal
from riido.core.limits import KIB
from riido.reports import pages

_TONES = {"done": "good", "passed": "good", "failed": "bad", "ambiguous": "bad", "todo": ""}
# Only a page of adopt has this, and near its start.
_MARK = b'<p class="muted" id="riido-adopt">'
_BYTES_SEARCHED = 64 * KIB


def _tone(word: str) -> str:
    return _TONES.get(word, "unknown")


def _command(plan: str) -> str:
    # Such a name would be read as an option.
    if plan.startswith("-"):
        plan = f"./{plan}"
    return f"riido adopt {shlex.quote(plan)}"


def require_writable(path: Path) -> None:
    if not path.exists():
        return
    with path.open("rb") as file:
        start = file.read(_BYTES_SEARCHED)
    if _MARK not in start:
        raise Refusal("output_exists", f"{path} exists, and is not a page of adopt", "Name a new file.")


def write(path: Path, proposal: Proposal, agreement: Sequence[Agreement] = ()) -> None:
    """Write the page. An earlier page of adopt is replaced, and no other file."""
    require_writable(path)
    pages.write(
        path,
        "adopt.html",
        replace=True,
        proposal=proposal,
        agreement=agreement,
        counts=Counter(item.proposal for item in proposal.items),
        dropped=len([item for item in proposal.items if item.state == "dropped"]),
        tone=_tone,
        droppable=DROPPABLE,
        command=_command(proposal.plan),
    )
