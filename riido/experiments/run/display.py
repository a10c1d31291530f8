"""How a run tells its caller what it is doing."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from riido.core.progress import Note, Progress, ignore_note, no_progress
from riido.experiments.ledger.receipts import AttemptOutcome


class RunProgress(NamedTuple):
    """All but the time left count the whole ledger."""

    slots: int
    outcomes: Counter[AttemptOutcome]
    running: int
    # The sum of the estimates that are known. None if none is.
    estimated_usd: float | None
    # Attempts of models that have no estimate.
    unknown_costs: int
    # None until an attempt has ended.
    seconds_left: float | None

    @property
    def ended(self) -> int:
        return self.outcomes.total()


ShowProgress = Callable[[RunProgress], None]


def _unwatched() -> AbstractContextManager[ShowProgress]:
    return nullcontext(lambda progress: None)


class Display(NamedTuple):
    """While slots are open, none of these may raise: the ledger would stop."""

    say: Note = ignore_note
    # For the gates and the router.
    progress: Progress = no_progress
    # For the slots. What it yields is called after each change, and about twice a second.
    watching: Callable[[], AbstractContextManager[ShowProgress]] = _unwatched
