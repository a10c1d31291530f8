"""How often people agreed with each rung and model."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from riido.adopt.proposal import DROPPABLE, Action, Agreement, Decision, Proposed, Rung


def _last_decisions(log: Sequence[Decision]) -> list[Decision]:
    """One for each item. An undone keep leaves none, and an undone drop is that drop, marked `undo`."""
    last: dict[tuple[str, str, str], Decision] = {}
    for decision in log:
        item = decision.plan, decision.item, decision.digest
        if decision.action != "undo":
            last[item] = decision
            continue
        undone = last.pop(item, None)
        if undone and undone.action == "drop":
            last[item] = undone.model_copy(update={"action": "undo"})
    return list(last.values())


def tally(log: Sequence[Decision]) -> list[Agreement]:
    """Each item counts once, by its last decision. A drop that was undone counts against its rung."""
    groups: dict[tuple[Rung, str | None, Proposed], Counter[Action]] = defaultdict(Counter)
    for decision in _last_decisions(log):
        groups[decision.rung, decision.model, decision.proposal][decision.action] += 1
    rows = []
    # As text, since a model may be None.
    for rung, model, proposal in sorted(groups, key=str):
        counts = groups[rung, model, proposal]
        rows.append(
            Agreement(
                rung=rung,
                model=model,
                proposal=proposal,
                dropped=counts["drop"],
                kept=counts["keep"],
                undone=counts["undo"],
                share=counts["drop"] / counts.total() if proposal in DROPPABLE else None,
            )
        )
    return rows
