"""A proposal of `riido adopt` as a page, with the cited code in place."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from riido.adopt.proposal import DROPPABLE, Agreement, Proposal
from riido.core.errors import Refusal
from riido.reports import pages

_TONES = {"done": "good", "passed": "good", "failed": "bad", "ambiguous": "bad", "todo": ""}
_MARK = b'<p class="muted" id="riido-adopt">'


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
        dropped=sum(item.state == "dropped" for item in proposal.items),
        tone=lambda word: _TONES.get(word, "unknown"),
        droppable=DROPPABLE,
        command=f"riido adopt {shlex.quote('./' * proposal.plan.startswith('-') + proposal.plan)}",
    )


def require_writable(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            if _MARK not in file.read(1 << 16):
                raise Refusal(
                    "output_exists", f"{path} exists, and is not a page of adopt", "Name a new file."
                )
