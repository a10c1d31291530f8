"""What people decide. An item is dropped only here, by name, on the saved proposal that they read."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from riido.adopt.plan import markdown
from riido.adopt.proposal import DROPPABLE, Action, Agreement, Decision, Finding, Proposal, Proposed, Rung
from riido.adopt.store import Store
from riido.core import files, git
from riido.core.digests import sha256, sha256_file
from riido.core.errors import Refusal
from riido.core.text import printable

_INSPECT = "Run `riido adopt` on the plan again, and read the new proposal."


def _standing(item: Finding, decision: Decision | None) -> Finding:
    if decision is None or decision.action == "undo":
        return item
    if decision.action == "keep":
        return item.model_copy(update={"decision": "keep"}) if decision.digest == item.digest else item
    if decision.digest == item.digest and item.proposal in DROPPABLE:
        return item.model_copy(update={"state": "dropped", "decision": "drop"})
    change = "its text has changed" if decision.digest != item.digest else f"it is now {item.proposal}"
    note = f"it was dropped on {decision.time[:10]}, but {change}, so it is back to do"
    return item.model_copy(update={"notes": [*item.notes, note]})


def applied(proposal: Proposal, log: Sequence[Decision]) -> Proposal:
    """The proposal with each item's last decision, where that still fits the item."""
    own = [decision for decision in log if decision.plan == proposal.plan]
    last = {decision.item: decision for decision in own}
    items = [_standing(item, last.get(item.id)) for item in proposal.items]
    return proposal.model_copy(update={"items": items, "remaining": own[-1].remaining if own else None})


def _require_unchanged(store: Store, proposal: Proposal) -> None:
    if store.plan_text() != proposal.plan_text:
        raise Refusal("plan_changed", f"{proposal.plan} has changed since proposal {proposal.id}", _INSPECT)
    head = git.resolve_commit(store.repository, "HEAD")
    if head != proposal.commit:
        message = f"proposal {proposal.id} is about commit {proposal.commit[:12]}, and HEAD is {head[:12]}"
        raise Refusal("repository_changed", message, _INSPECT)
    if store.uncommitted()[0] != proposal.changes:
        raise Refusal(
            "repository_changed", f"tracked files have changed since proposal {proposal.id}", _INSPECT
        )


def _chosen(
    proposal: Proposal, log: Sequence[Decision], names: Mapping[Action, Sequence[str]]
) -> list[tuple[Finding, Action]]:
    items = {item.id.upper(): item for item in proposal.items}
    decided = {decision.item: decision.action != "undo" for decision in log if decision.plan == proposal.plan}
    chosen: dict[str, tuple[Finding, Action]] = {}
    for action, name in ((verb, name) for verb in names for name in names[verb]):
        item = items.get(name.strip().upper())
        if item is None:
            remedy = "Name one item by its id, and repeat the option for more. There is no wildcard."
            raise Refusal("unknown_item", f"proposal {proposal.id} has no item {name!r}", remedy)
        if action == "drop" and item.proposal not in DROPPABLE:
            remedy = "Only `done` and `unconfirmed` items can be dropped. Nothing was changed."
            raise Refusal("not_droppable", f"{item.id} is {item.proposal}: {item.reason}", remedy)
        if action == "undo" and not decided.get(item.id):
            raise Refusal("no_decision", f"there is no decision on {item.id} to undo", "Check the id.")
        if chosen.setdefault(item.id, (item, action))[1] != action:
            raise Refusal("conflicting_decisions", f"{item.id} is named for two decisions", "Choose one.")
    return list(chosen.values())


def _require_writable(store: Store, path: Path, content: bytes, log: Sequence[Decision]) -> None:
    """riido replaces only what it wrote itself, unedited."""
    written = {decision.remaining_digest for decision in log if decision.remaining == printable(str(path))}
    if path == store.plan or (path.exists() and sha256_file(path) not in {*written, sha256(content)}):
        message = f"{path} exists, and is not the remaining work as riido wrote it"
        raise Refusal("output_exists", message, "Move it, or name a new file with --remaining.")


def decide(
    store: Store,
    names: Mapping[Action, Sequence[str]],
    *,
    expected: Mapping[str, str | None],
    remaining: Path | None = None,
) -> Proposal:
    """Take all of these decisions or none. `expected` holds fields that the saved proposal must have."""
    with store.locked():
        proposal, log = store.load(), store.decisions()
        for field, value in expected.items():
            if value is not None and value != getattr(proposal, field):
                message = f"the saved proposal's {field} is {getattr(proposal, field)}, not {value}"
                raise Refusal("other_proposal", message, f"A decision inspects nothing. {_INSPECT}")
        # To take a decision back loses no work, so it is allowed whatever has changed.
        if names.get("drop") or names.get("keep"):
            _require_unchanged(store, proposal)
        chosen, before = _chosen(proposal, log, names), applied(proposal, log)
        default = before.remaining or store.plan.with_name(f"{store.plan.stem}.remaining.md")
        path = Path(remaining or default).resolve()
        dropped = {item.id for item in before.items if item.state == "dropped"}
        dropped -= {item.id for item, _ in chosen}
        dropped |= {item.id for item, action in chosen if action == "drop"}
        content = markdown.parse(proposal.plan_text).without(dropped).encode()
        _require_writable(store, path, content, log)
        decisions = [
            Decision(
                action=action,
                time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
                plan=proposal.plan,
                item=item.id,
                digest=item.digest,
                proposal_id=proposal.id,
                proposal=item.proposal,
                rung=item.rung,
                model=proposal.model if item.rung == "assessor" else None,
                remaining=printable(str(path)),
                remaining_digest=sha256(content),
            )
            for item, action in chosen
        ]
        # The file goes first, so that nothing is decided if it cannot be written.
        files.write_atomic(path, content, replace=True)
        store.record(proposal, decisions)
        return applied(proposal, [*log, *decisions])


def agreement(log: Sequence[Decision]) -> list[Agreement]:
    """Each item counts once, by its last decision. A drop that was undone counts against its rung."""
    last: dict[tuple[str, str, str], tuple[Decision, Action]] = {}
    for decision in log:
        item = decision.plan, decision.item, decision.digest
        if decision.action != "undo":
            last[item] = decision, decision.action
        elif (undone := last.pop(item, None)) and undone[1] == "drop":
            last[item] = undone[0], "undo"
    groups: dict[tuple[Rung, str | None, Proposed], Counter[Action]] = defaultdict(Counter)
    for decision, action in last.values():
        groups[decision.rung, decision.model, decision.proposal][action] += 1
    rows = []
    for (rung, model, proposal), counts in sorted(groups.items(), key=lambda group: str(group[0])):
        share = counts["drop"] / counts.total() if proposal in DROPPABLE else None
        rows.append(
            Agreement(
                rung=rung,
                model=model,
                proposal=proposal,
                dropped=counts["drop"],
                kept=counts["keep"],
                undone=counts["undo"],
                share=share,
            )
        )
    return rows
